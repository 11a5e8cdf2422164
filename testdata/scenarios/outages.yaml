# RC traffic for some 80 s, while links, a switch and the master SM fail in turn.
version: 1
scenario: traffic
topo: leafspine:leaves=4,spines=2,hosts_per_leaf=2
params:
  transport: rc
  pattern: shift
  messages: 2500
  load: 0.001%            # some 30 messages a second from each host
  sm: H0=5,H7=3
  sm_log: true
faults:
  - at: 1s                # the SM routes round it, and back
    for: 1s
    link_down: leaf0:3
  - at: 3s                # three flaps
    for: 3s
    flap: leaf1:4
    down: 50ms
    period: 1s
  - at: 7s                # RC's resends outlast the training
    retrain: H2
    to: 1x
  - at: 12s               # it boots with no LID and no table
    for: 2s
    kill: spine1
  - at: 15s               # the standby on H7 takes over
    kill_sm: master
