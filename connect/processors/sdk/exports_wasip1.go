package sdk

import "unsafe"

var (
	module guest
	input  []byte
)

//go:wasmexport spoor_v1_buffer
func exportBuffer(size uint32) unsafe.Pointer {
	input = make([]byte, size)
	return unsafe.Pointer(unsafe.SliceData(input))
}

// The input is copied, so that a processor may keep its strings.

//go:wasmexport spoor_v1_start
func exportStart(size uint32) uint64 { return place(module.start(string(input[:size]))) }

//go:wasmexport spoor_v1_process
func exportProcess(size uint32) uint64 { return place(module.process(string(input[:size]))) }

//go:wasmexport spoor_v1_end
func exportEnd(uint32) uint64 { return place(module.end()) }

func place(reply []byte) uint64 {
	return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(reply))))<<32 | uint64(len(reply))
}

//go:wasmimport spoor_v1 schema
func importSchema(number uint32, buffer unsafe.Pointer, room uint32) uint32

func describe(number uint32) string {
	text := make([]byte, importSchema(number, nil, 0))
	importSchema(number, unsafe.Pointer(unsafe.SliceData(text)), uint32(len(text)))
	return string(text)
}
