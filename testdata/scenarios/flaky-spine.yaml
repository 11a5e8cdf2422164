# RC traffic while one spine loses packets in bursts for a while.
version: 1
scenario: traffic
topo: leafspine:leaves=4,spines=2,hosts_per_leaf=4
seed: 7
params:
  transport: rc
  messages: 20
  bytes: 64KiB
faults:
  - after_up: 100us
    for: 200us
    ports: [spine0:1, spine0:2]
    drop: 0.05
    burst: 4
