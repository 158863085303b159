package spreadsheet

import "testing"

func TestCells(t *testing.T) {
	for _, tt := range []struct{ in, text, number string }{
		{"", "", ""},
		{"王芳", "王芳", "王芳"},
		{"=1+1", "'=1+1", "'=1+1"},
		{" \u200b@SUM(A1)", "' \u200b@SUM(A1)", "' \u200b@SUM(A1)"},
		{"＝1", "'＝1", "'＝1"},
		{"\tx", "'\tx", "'\tx"},
		{"-12.50", "'-12.50", "-12.50"},
		{"1042", "1042", "1042"},
		{"0.10", "0.10", "0.10"},
		{"00123", "00123\t", "00123\t"},
		{"12e3", "12e3\t", "12e3\t"},
		{"9007199254740993", "9007199254740993\t", "9007199254740993\t"},
		{"-9007199254740993", "'-9007199254740993", "'-9007199254740993"},
		{"0.1234567890123456", "0.1234567890123456\t", "0.1234567890123456\t"},
	} {
		if text, number := Text(tt.in), Number(tt.in); text != tt.text || number != tt.number {
			t.Errorf("%q: got %q and %q, want %q and %q", tt.in, text, number, tt.text, tt.number)
		}
	}
}
