package wirefmt

// efaVersion is the second byte of each header of the EFA provider's RDM protocol. The first is the packet's type.
const efaVersion = 4

// efaTypes has libfabric's names for the types of packet that it sends, less EFA_RDM_ and _PKT.
var efaTypes = map[byte]string{
	3: "CTS", 4: "CTSDATA", 5: "READRSP", 7: "EOR", 8: "ATOMRSP", 9: "HANDSHAKE", 10: "RECEIPT", 11: "READ_NACK",

	64: "EAGER_MSGRTM", 65: "EAGER_TAGRTM", 66: "MEDIUM_MSGRTM", 67: "MEDIUM_TAGRTM", 68: "LONGCTS_MSGRTM", 69: "LONGCTS_TAGRTM",
	70: "EAGER_RTW", 71: "LONGCTS_RTW", 72: "SHORT_RTR", 73: "LONGCTS_RTR", 74: "WRITE_RTA", 75: "FETCH_RTA", 76: "COMPARE_RTA",

	128: "LONGREAD_MSGRTM", 129: "LONGREAD_TAGRTM", 130: "LONGREAD_RTW", 131: "READ_RTR",
	133: "DC_EAGER_MSGRTM", 134: "DC_EAGER_TAGRTM", 135: "DC_MEDIUM_MSGRTM", 136: "DC_MEDIUM_TAGRTM",
	137: "DC_LONGCTS_MSGRTM", 138: "DC_LONGCTS_TAGRTM", 139: "DC_EAGER_RTW", 140: "DC_LONGCTS_RTW", 141: "DC_WRITE_RTA",
	145: "RUNTREAD_MSGRTM", 146: "RUNTREAD_TAGRTM",
}

// EFAType names the packet of libfabric's EFA provider that starts with some bytes. It returns "" if they are no such header.
func EFAType(payload []byte) string {
	if len(payload) < 2 || payload[1] != efaVersion {
		return ""
	}
	return efaTypes[payload[0]]
}
