package script

import "maps"

// Axis is something that a sweep varies.
type Axis struct {
	Key string // a parameter, or "topo"
	// Values are as they would be typed. One of the form lin:FROM:TO:COUNT or
	// log:FROM:TO:COUNT stands for a range of numbers, sizes or durations.
	Values []string
	Origin string // such as "run.yaml:7", for messages; may be empty
}

// Tidy checks settings without a run, and returns them as a Result's Params would.
func (s Scenario) Tidy(settings ...Setting) (map[string]Value, error) {
	values, err := s.resolve(settings)
	if err != nil {
		return nil, err
	}
	tidy := values.export()
	maps.DeleteFunc(tidy, func(key string, _ Value) bool {
		given := values.byName[key].given
		return given == nil || given.Origin == defaultsOrigin
	})
	return tidy, nil
}
