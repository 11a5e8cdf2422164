package script

// sendAudit looks for what explains the first send that times out.
type sendAudit struct{}
