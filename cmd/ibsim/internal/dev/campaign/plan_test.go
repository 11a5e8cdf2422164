package campaign

import "fmt"

const (
	star    = "star:hosts=3"
	leaves  = "leafspine:leaves=2,spines=2,hosts_per_leaf=2"
	fatTree = "fattree:k=4"
	torus   = "torus:dims=2x3,hosts=1"
)

// entry is one hunt. It has either seeds or drops.
type entry struct {
	scenario, topology, params string
	seeds                      int
	faults                     string // if not those that the scenario withstands
	drops                      int
	programs                   []string // each as after --program
}

func plan() []entry {
	return append(trafficPlan(), []entry{
		{scenario: "rc.go", seeds: 8000},
		{scenario: "rc.go", params: "hardware=ideal", seeds: 3000},
		{scenario: "rc.go", params: "congestion=window", seeds: 3000},
		{scenario: "rc.go", topology: leaves, params: "sm=2 forwarding=static requests=60", seeds: 4000},
		{scenario: "rc.go", topology: "star:hosts=2", params: "requests=6", drops: 2},
		{scenario: "rc.go", topology: leaves, params: "forwarding=adaptive requests=60", seeds: 4000},
		{scenario: "rdm.go", seeds: 8000},
		{scenario: "rdm.go", params: "forwarding=adaptive", seeds: 2000},
		{scenario: "rdm.go", topology: star, params: "hardware=ideal lmc=0", seeds: 2000},
		{scenario: "rdm.go", topology: star, params: "rdm_resend=eager", seeds: 2000},
		{scenario: "rdm.go", topology: leaves, params: "lmc=1 operations=24", seeds: 4000},
		{scenario: "rdm.go", topology: star, params: "operations=2", drops: 2},
		{scenario: "cm.go", topology: star, seeds: 14000},
		{scenario: "cm.go", topology: star, params: "hardware=ideal", seeds: 3000},
		{scenario: "cm.go", topology: leaves, params: "sm=2 clients=6", seeds: 3000},
		{scenario: "cm.go", topology: leaves, params: "forwarding=adaptive", seeds: 1000},
		{scenario: "cm.go", topology: star, params: "clients=1", drops: 2},

		{scenario: "traffic", topology: star, params: "transport=rc pattern=incast messages=4 recv_buffers=1 recv_gap=1ms rnr_retry=2 retry=2 timeout=6", seeds: 1000, faults: "all"},
		{scenario: "traffic", topology: star, params: "pattern=incast messages=2 bytes=70000 recv_buffers=4 recv_gap=5us rdm_resource_management=false", seeds: 1000, faults: "all"},
		{scenario: "allreduce", topology: leaves, params: "bytes=20000 payload=true iterations=2 drop=0.02", seeds: 1000},
		{scenario: "allreduce", topology: torus, params: "bytes=20000 payload=true chunk=1000 transport=rc", seeds: 1000},
		{scenario: "allreduce", topology: star, params: "bytes=3000 payload=true transport=rc", drops: 2},
		{scenario: "app", topology: leaves, params: "graph=../../../../../testdata/scenarios/halo.goal placement=spread", seeds: 200},
		{scenario: "collective", topology: "rail:servers=3,rails=2", params: "bytes=70000 payload=true algorithm=tree transport=rdm drop=0.02", seeds: 500},
		{scenario: "collective", topology: star, params: "bytes=3000 op=alltoall iterations=20", seeds: 500},
		{scenario: "jobs", topology: leaves, params: "job.a.servers=2 job.a.bytes=20000 job.b.servers=3 job.b.op=broadcast job.b.bytes=9000", seeds: 300},
		{scenario: "cm-storm", topology: star, params: "connects=6 drop=0 spread=100us", seeds: 3000, faults: "all"},
		{scenario: "cm-storm", topology: leaves, params: "connects=12 spread=0 cm_backlog=3 cm_req_retry=2 cm_rep_retry=1 drop=0.05", seeds: 2000},
		{scenario: "cm-storm", topology: star, params: "connects=1 drop=0 cm_req_retry=1 cm_rep_retry=1", drops: 3},
		{scenario: "credit-loop", params: "bytes=200000 messages=1", seeds: 200},
		{scenario: "faulty-links", topology: leaves, params: "ports=H1:1=0.1,leaf0:3=0.05 duration=200ms", seeds: 1000},
		{scenario: "programs", topology: leaves, programs: []string{"H0: ibv_rc_pingpong -n 5", "H3: ibv_rc_pingpong -n 5 H0"}, seeds: 500},
		{scenario: "rnr", seeds: 1000},
		{scenario: "victim", params: "warmup=100us measure=200us congestion=ib transport=rdm", seeds: 300},
		{scenario: "victim", params: "warmup=100us measure=200us congestion=dcqcn", seeds: 300},
		{scenario: "pingpong", params: "iterations=3", seeds: 1000},
		{scenario: "pingpong", params: "iterations=2 bytes=20000 rendezvous=8KiB", seeds: 1000},

		{scenario: "bringup", topology: star, params: "sm=3", seeds: 4000, faults: "all"},
		{scenario: "bringup", topology: leaves, params: "sm=2 lmc=1", seeds: 4000, faults: "all"},
		{scenario: "bringup", topology: leaves, params: "sm=H0=1,spine0=5,H3=9", seeds: 4000, faults: "all"},
		{scenario: "bringup", topology: torus, params: "sm=3 routing=updn", seeds: 2000, faults: "all"},
		{scenario: "bringup", topology: leaves, params: "sm=3 sm_retries=0", seeds: 2000, faults: "all"},
		{scenario: "bringup", topology: leaves, params: "sm=3 agent_delay=10ms", seeds: 2000, faults: "all"},
		{scenario: "bringup", topology: fatTree, seeds: 500, faults: "all"},
		{scenario: "bringup", topology: fatTree, params: "sm=3", seeds: 500, faults: "all"},
		{scenario: "bringup", topology: "star:hosts=2", params: "sm=2 sm_retries=0", drops: 2},
		{scenario: "lossy-bringup", topology: leaves, params: "sm=2", seeds: 1000},
		{scenario: "sm-failover", topology: leaves, seeds: 2000},
		{scenario: "sm-failover", topology: leaves, params: "kill=node revive_after=5s", seeds: 1000},
		{scenario: "sm-failover", topology: torus, params: "sm=3 revive_after=1s", seeds: 1000},
		{scenario: "link-flap", topology: leaves, params: "load=0.000002", seeds: 500},
		{scenario: "link-flap", topology: torus, params: "load=0.000002 transport=rc sm=2", seeds: 500},
	}...)
}

func trafficPlan() (all []entry) {
	for _, transport := range []string{"rc", "rdm", "ud"} {
		size := map[string]string{"rc": "bytes=10000 ack_every=2", "rdm": "bytes=10000", "ud": "bytes=1000"}[transport]
		for _, e := range []entry{
			{topology: leaves, params: "pattern=alltoall messages=2 payload=true", seeds: 1000},
			{topology: star, params: "pattern=incast messages=6 recv_buffers=2 recv_gap=20us", seeds: 1500},
			{topology: leaves, params: "pattern=pair messages=8 mtu=1024 lmc=1 sm=2", seeds: 1000},
			{topology: torus, params: "pattern=uniform messages=4 load=0.2", seeds: 700},
			{topology: fatTree, params: "pattern=shift messages=2", seeds: 300},
			{topology: "star:hosts=2", params: "pattern=pair messages=3", drops: 3},
		} {
			e.scenario, e.params, e.faults = "traffic", fmt.Sprint("transport=", transport, " ", size, " ", e.params), "all"
			all = append(all, e)
		}
	}
	return all
}
