package conn

import (
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
)

// An Error is the server's refusal.
type Error struct {
	Code    uint16
	State   string
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%s (error %d)", e.Message, e.Code) }

// The codes that callers tell apart.
const (
	CodeDatabaseDenied    = 1044
	CodeLoginDenied       = 1045
	CodeUnknownDatabase   = 1049
	CodeTableDenied       = 1142
	CodeColumnDenied      = 1143
	CodeUnknownTable      = 1146
	CodeLockTimeout       = 1205
	CodeDeadlock          = 1213
	CodePrivilegeNeeded   = 1227
	codeDefinitionChanged = 1412
)

// HasCode reports whether err is the server's, with one of the codes.
func HasCode(err error, codes ...uint16) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && slices.Contains(codes, e.Code)
}

func parseError(packet []byte) error {
	if len(packet) < 3 {
		return errProtocol
	}
	e, text := &Error{Code: binary.LittleEndian.Uint16(packet[1:])}, string(packet[3:])
	if len(text) >= 6 && text[0] == '#' {
		e.State, text = text[1:6], text[6:]
	}
	e.Message = text
	return e
}

var (
	// errLost says that the connection is gone, or that the server has fallen silent.
	errLost = errors.New("the connection to the server is lost")

	errProtocol = errors.New("the server's answer does not follow the MySQL protocol")
)

var passingCodes = []uint16{
	1037, 1038, 1040, 1041, 1135, 1203, 1226, // short of memory, threads or connections
	CodeLoginDenied,  // a password may be in mid-rotation
	1129, 3032, 3168, // the host is blocked, the server is offline or not ready
	CodeLockTimeout, CodeDeadlock, codeDefinitionChanged,
	1317, 1927, 3169, 4031, // killed, or idle for too long
}

// MayPass reports whether time or a new connection can cure err.
func MayPass(err error) bool {
	if e, ok := errors.AsType[*Error](err); ok {
		const packetTooLarge, clientTooOld = 1153, 1251
		return slices.Contains(passingCodes, e.Code) || strings.HasPrefix(e.State, "08") && e.Code != packetTooLarge && e.Code != clientTooOld
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return false
	}
	if e, ok := errors.AsType[*net.OpError](err); ok && !errors.Is(err, errLost) {
		return e.Op != "remote error" // a TLS alert: the server will not have our certificate or ciphers
	}
	return errors.Is(err, errLost) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}
