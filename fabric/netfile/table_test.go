package netfile

import "testing"

func TestPortTable(t *testing.T) {
	fabric, warnings := load(t, fabrics+"ports.txt")
	checkLines(t, warnings)
	checkLines(t, nodes(fabric),
		`H-d000000000000011 "ash HCA-1" type 1 ports 2 guid d000000000000011 system d000000000000011 device 0:0 enhanced false`,
		`H-d000000000000022 "birch HCA-1" type 1 ports 2 guid d000000000000022 system d000000000000022 device 0:0 enhanced false`,
		`R-e000000000000011 "gateway" type 3 ports 1 guid e000000000000011 system e000000000000011 device 0:0 enhanced false`,
		`S-c000000000000100 "east #1" type 2 ports 4 guid c000000000000100 system c000000000000100 device 0:0 enhanced false`,
		`S-c000000000000200 "west's" type 2 ports 3 guid c000000000000200 system c000000000000200 device 0:0 enhanced false`)
	checkLines(t, cables(fabric),
		"H-d000000000000011:1 S-c000000000000100:1 4xQDR", "H-d000000000000011:2 S-c000000000000200:1 4xFDR10",
		"H-d000000000000022:2 S-c000000000000100:2 1xDDR", "R-e000000000000011:1 S-c000000000000200:2 4xSDR",
		"S-c000000000000100:3 S-c000000000000200:3 4xEDR")
	checkLines(t, addresses(fabric), "d000000000000011 lid 3", "d000000000000012 lid 4", "d000000000000022 lid 5",
		"e000000000000011 lid 7", "c000000000000100 lid 1", "c000000000000200 lid 2")
}

func TestMalformedPortTables(t *testing.T) {
	const ca, sw = " 0x00000000000000a1 ", " 0x00000000000000b0 "
	up, down := "CA 2 1"+ca+"4x QDR - SW 1 1"+sw+"( 'h' - 's' )", "SW 1 1"+sw+"4x QDR - CA 2 1"+ca+"( 's' - 'h' )"
	checkRefusals(t, []refusal{
		{lines(up), 1, "which has no row: is the file cut off?"},
		{lines(up, down[:40]), 2, "expected a whole row"},
		{lines(up, down, down), 3, "used twice: it is also on line 2"},
		{lines(up, "SW 1 1"+sw+"4x SDR 's'"), 1, "does not list the port"},
		{lines(up, "SW 1 1"+sw+"4x GDR - CA 2 1"+ca+"( 's' - 'h' )"), 2, "unknown link speed"},
		{lines(up, "SW 1 1"+sw+"3x QDR - CA 2 1"+ca+"( 's' - 'h' )"), 2, "unknown link width"},
		{lines(up, down, "SW 1 255"+sw+"4x SDR 's'"), 3, "limit is 1 to 254"},
		{lines(up, down, "SW 1 2"+sw+"4x QDR - CA 2 1"+ca+"( 's' - 'h' )"), 3, "line 1 cables that to"},
	})
}
