package wire

// The opcodes of RC.
const (
	RCSendFirst Opcode = iota
	RCSendMiddle
	RCSendLast
	RCSendLastImmediate
	RCSendOnly
	RCSendOnlyImmediate
	RCWriteFirst
	RCWriteMiddle
	RCWriteLast
	RCWriteLastImmediate
	RCWriteOnly
	RCWriteOnlyImmediate
	RCReadRequest
	RCReadResponseFirst
	RCReadResponseMiddle
	RCReadResponseLast
	RCReadResponseOnly
	RCAck
	RCAtomicAck
	RCCompareSwap
	RCFetchAdd
)

// IsRC reports whether the opcode is one of RC's.
func (o Opcode) IsRC() bool { return o <= RCFetchAdd }
