// Package msgpack converts between MessagePack and JSON.
//
// No library is used. tinylib/msgp takes the extension types 3 to 5 for its own, and trusts a length
// that overflows on a 32-bit machine. vmihailenco/msgpack adds to the start of every command.
package msgpack

// The first byte of a value. A "fix" one has a small number or length in its low bits. Each of
// the others is followed by those of the same family that have twice as many bytes.
const (
	codeFixMap      = 0x80
	codeFixArray    = 0x90
	codeFixString   = 0xa0
	codeNil         = 0xc0
	codeUnused      = 0xc1
	codeFalse       = 0xc2
	codeTrue        = 0xc3
	codeBin8        = 0xc4
	codeExt8        = 0xc7
	codeFloat32     = 0xca
	codeFloat64     = 0xcb
	codeUint8       = 0xcc
	codeInt8        = 0xd0
	codeFixExt1     = 0xd4
	codeString8     = 0xd9
	codeArray16     = 0xdc
	codeMap16       = 0xde
	codeFixNegative = 0xe0
)

// extTimestamp is the only extension type that the specification defines.
const extTimestamp = -1
