 …?¹€ònQ
traffic@08347c71322aee61159cf20f30a3d372472a3a00550cfab86e1f4baa715decf82drop*å
ibsim
sweep
traffic
--topo
star:hosts=3
--vary
drop=0,0.01
--seeds
2
--out
sweepibsimruntraffic--topostar:hosts=3star:hosts=3*
	ack_every16*
agent_delay0s*
buffer131072*

burst0*
bytes4096*
cm_ack_delay15*

cm_backlog1024*
cm_lifetime18*
cm_max_wait2048*
cm_pool2048*
cm_pool_delay1ms*
cm_pool_growth500*
cm_pool_low100*
cm_pool_max30000*
cm_rep_retry8*
cm_req_retry8*
cm_reuse_qpfalse*
cm_sidr_timeout8ms*
cm_skip_validationfalse*
cm_turnaround60ms*
cm_turnaround_max4s*
cm_turnaround_min40ms*
corrupt0*

delay0*
delay_by10us*
drop_onall*

drop_portsall*
	duplicate0*
	first_psn0*
flows*
	flows_out*
head_of_queue_lifetime18*
healfalse*
hostsall*

invariantscheap*!
leaf_head_of_queue_lifetime16*
leaf_vl_stall_count7*
lfts*
limit3600s*

link_delay50ns*
link_training100ms*
lmc0*	
load0*
max_dest_rd_atomic16*
max_rd_atomic16*
messages10*
mtu4096*

partitions*
patternalltoall*
payloadfalse*
pkey0x7fff*
qos_high_limit0*1
	qos_sl2vl$0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,7*
qos_vlarb_high0:4*,
qos_vlarb_low1:4,2:4,3:4,4:4,5:4,6:4,7:4*
rdm_completiontransmit*
rdm_copy_out_of_ordertrue*
rdm_copy_unexpectedtrue*
rdm_credits32*
rdm_first_backoff0s*
rdm_first_message0*
rdm_first_psn0*
rdm_first_timeout1ms*
rdm_give_up2s*
rdm_handshake_waits16*
rdm_local_segments4*
rdm_max_backoff1s*
rdm_max_medium65536*
rdm_min_read1048576*
rdm_min_read_write65536*
rdm_min_timeout20us*
rdm_poll0s*
rdm_rdmaboth*
rdm_read_segment
1073741824*
rdm_reads_per_pass50*

rdm_refill8*
rdm_remote_segments1*
rdm_reorder_window16*
rdm_resource_managementtrue*
rdm_rnr_delay10us*
rdm_rnr_resendbackoff*
rdm_rnr_retry3*
rdm_rx_size8192*
	rdm_spraytrue*
rdm_tx_size4096*

rdm_window64*
recv_buffers0*
recv_gap0s*
reorder0*

reorder_by10us*

retry7*

rmpp_limit40s*
rmpp_retries3*
rmpp_timeout2s*
rmpp_window64*
	rnr_retry7*
	rnr_timer12*
routingauto*
sa_max_records1000000*

sa_retries3*

sa_timeout1s*
sl0*

smauto*
sm_logfalse*
sm_outstanding4*
sm_poll10s*
sm_poll_retries4*

sm_retries3*
sm_start0s*
sm_subnet_timeout18*
sm_sweep10s*
sm_sweep_on_traptrue*

sm_timeout200ms*
sm_trap_limit10*
switch_delay100ns*
timeout14*
	transportrdm*

updn_rootsauto*
vl15_buffer8*
vl_stall_count7*
window1282
drop00.018@Rdrop:I
0.1.0@0f1de8d36119dcdd8590c535e199094c608a693c99dd411caf49c7f85bd632ba