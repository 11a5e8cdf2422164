package script

// Axis is something that a sweep varies.
type Axis struct {
	Key string // a parameter, or "topo"
	// Values are as they would be typed. One of the form lin:FROM:TO:COUNT or
	// log:FROM:TO:COUNT stands for a range of numbers, sizes or durations.
	Values []string
	Origin string // such as "run.yaml:7", for messages; may be empty
}
