version: 1
scenario: traffic
topo: fabric.topo
ibnl_path: [types]
seed: 7
faults:
  - {after_up: 1us, for: 20us, ports: [h1/U1, h2/U1], on: data, drop: 5%, burst: 2}
  - {after_up: 0s, for: 1ms, corrupt: 0.01}
  - {after_up: 0s, for: 1ms, duplicate: 1e-2}
  - {after_up: 0s, for: 1ms, delay: 0.01, by: 2us}
  - {after_up: 0s, for: 1ms, reorder: 0.01, by: 2us}
  - {after_up: 0s, for: 1ms, ber: 1e-7, as: corrupt}
  - {after_up: 0s, for: 1ms, every: 50, as: delay, by: 1us}
  - {after_up: 0s, for: 1ms, nth: 3, on: ack}
  - {after_up: 0s, for: 100us, stall: h4/U1}
  - {at: 5s, for: 1s, link_down: "left/U1:3"}
  - {at: 7s, for: 1s, flap: "left/U1:4", down: 200ms, period: 500ms}
  - {at: 9s, for: 1s, retrain: "left/U1:3", to: 1xDDR}
  - {at: 11s, for: 1s, kill: h2/U1}
  - {at: 13s, for: 1s, kill_sm: master}
expect:
  messages_posted: 120
  messages_delivered: {value: 120, tolerance: 2%}
  lids_assigned: {value: 6, tolerance: 1}
  drops: {min: 1, max: 1e6}
  latency_p50_us: {max: 1s}
sweep:
  vary:
    bytes: [1KiB, "log:4KiB:16KiB:2"]
    transport: rc,rdm
  seeds: 2
  metrics: [goodput_gbps]
  x: bytes
  precision: messages_posted=1%
  max_seeds: 3
  threshold: data_packets=1e9
params:
  ack_every: 16
  agent_delay: 0s
  buffer: 131072
  burst: 0
  cm_ack_delay: 15
  cm_backlog: 1024
  cm_lifetime: 18
  cm_max_wait: 2048
  cm_pool: 2048
  cm_pool_delay: 1ms
  cm_pool_growth: 500
  cm_pool_low: 100
  cm_pool_max: 30000
  cm_rep_retry: 8
  cm_req_retry: 8
  cm_reuse_qp: false
  cm_sidr_timeout: 8ms
  cm_skip_validation: false
  cm_turnaround: 60ms
  cm_turnaround_max: 4s
  cm_turnaround_min: 40ms
  corrupt: 0
  delay: 0
  delay_by: 10us
  drop: 0
  drop_on: all
  drop_ports: all
  duplicate: 0
  first_psn: 0
  flows: ""
  flows_out: ""
  head_of_queue_lifetime: 18
  heal: true
  hosts: all
  invariants: cheap
  leaf_head_of_queue_lifetime: 16
  leaf_vl_stall_count: 7
  lfts: ""
  limit: 3600s
  link_delay: 50ns
  link_training: 100ms
  lmc: 0
  load: 0
  max_dest_rd_atomic: 16
  max_rd_atomic: 16
  messages: 10
  mtu: 4096
  partitions: ""
  pattern: alltoall
  payload: false
  pkey: 0x7fff
  qos_high_limit: 0
  qos_sl2vl: 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,7
  qos_vlarb_high: 0:4
  qos_vlarb_low: 1:4,2:4,3:4,4:4,5:4,6:4,7:4
  rdm_completion: transmit
  rdm_copy_out_of_order: true
  rdm_copy_unexpected: true
  rdm_credits: 32
  rdm_first_backoff: 0s
  rdm_first_message: 0
  rdm_first_psn: 0
  rdm_first_timeout: 1ms
  rdm_give_up: 2s
  rdm_handshake_waits: 16
  rdm_local_segments: 4
  rdm_max_backoff: 1s
  rdm_max_medium: 65536
  rdm_min_read: 1048576
  rdm_min_read_write: 65536
  rdm_min_timeout: 20us
  rdm_poll: 0s
  rdm_rdma: both
  rdm_read_segment: 1073741824
  rdm_reads_per_pass: 50
  rdm_refill: 8
  rdm_remote_segments: 1
  rdm_reorder_window: 16
  rdm_resource_management: true
  rdm_rnr_delay: 10us
  rdm_rnr_resend: backoff
  rdm_rnr_retry: 3
  rdm_rx_size: 8192
  rdm_spray: true
  rdm_tx_size: 4096
  rdm_window: 64
  recv_buffers: 0
  recv_gap: 0s
  reorder: 0
  reorder_by: 10us
  retry: 7
  rmpp_limit: 40s
  rmpp_retries: 3
  rmpp_timeout: 2s
  rmpp_window: 64
  rnr_retry: 7
  rnr_timer: 12
  routing: minhop
  sa_max_records: 1000000
  sa_retries: 3
  sa_timeout: 1s
  sl: 0
  sm: h1/U1=5,h3/U1
  sm_log: false
  sm_outstanding: 4
  sm_poll: 10s
  sm_poll_retries: 4
  sm_retries: 3
  sm_start: 0s
  sm_subnet_timeout: 18
  sm_sweep: 10s
  sm_sweep_on_trap: true
  sm_timeout: 200ms
  sm_trap_limit: 10
  switch_delay: 100ns
  timeout: 14
  updn_roots: auto
  vl15_buffer: 8
  vl_stall_count: 7
  window: 128
