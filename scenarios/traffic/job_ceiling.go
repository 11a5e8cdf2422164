package traffic

import "github.com/ibsim/ibsim/internal/world"

// CeilingGbps returns what Gbps would be if the job's busiest link did nothing but carry its payload.
// Both are 0 if that is not known: for a graph, a job that has not ended, and one that stays within a server.
func (j *Job) CeilingGbps() (algorithm, bus float64) {
	var busiest float64 // in bytes for each Gb/s
	for i, p := range j.ports {
		busiest = max(busiest, float64(max(p.sent.bytes, p.received.bytes))/world.HostOf(j.hosts[i]).BuiltRate().Gbps())
	}
	if busiest == 0 || j.spec.Graph != nil || !j.HasEnded() {
		return 0, 0
	}
	algorithm = float64(j.spec.Bytes) * float64(j.played) / busiest
	return algorithm, algorithm * j.spec.Op.busFactor(len(j.ranks))
}
