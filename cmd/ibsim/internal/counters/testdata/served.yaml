scenario: traffic
topo: leafspine:leaves=2,spines=2,hosts_per_leaf=2
params: {transport: ud, messages: 10000}
faults:
  - {after_up: 0, ports: "leaf0:3", ber: 5e-7}
  - {after_up: 0, ports: "spine1:1", drop: 0.02}
  - {after_up: 0, ports: "H3", corrupt: 0.01}
  - {after_up: 0, ports: "spine0:2", raw_ber: 1e-6}
  - {retrain: "leaf1:4", to: 2x}
