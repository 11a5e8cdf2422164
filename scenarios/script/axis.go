package script

// Axis is something that a sweep varies.
type Axis struct {
	Key string // a parameter, or "topo"
	// Values are as they would be typed. One of the form lin:FROM:TO:COUNT or
	// log:FROM:TO:COUNT stands for a range of numbers, sizes or durations.
	Values []string
	Origin string // such as "run.yaml:7", for messages; may be empty
}

// Tidy checks settings without a run. It returns them as a Result would spell
// them, each key once and in order of the keys.
func (s Scenario) Tidy(settings ...Setting) ([]Setting, error) {
	values, err := s.resolve(settings)
	if err != nil {
		return nil, err
	}
	var tidy []Setting
	for _, key := range sortedKeys(values.byName) {
		if v := values.byName[key]; v.given != nil && v.given.Origin != defaultsOrigin {
			tidy = append(tidy, Setting{Key: key, Value: v.text, Origin: v.given.Origin, Dir: v.given.Dir})
		}
	}
	return tidy, nil
}
