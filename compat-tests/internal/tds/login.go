package tds

import (
	"crypto/tls"
	"errors"
	"strconv"

	"github.com/spoorcdc/spoor/compat-tests/internal/tds/engine"
	"github.com/spoorcdc/spoor/compat-tests/internal/tds/sqltype"
)

// What each side says of encryption. With encryptOff, only the login is encrypted.
const encryptOff, encryptOn, encryptNotSupported = 0, 1, 2

var errProtocol = errors.New("not a TDS client")

// version is that of SQL Server 2022.
var version = []byte{16, 0, 0x10, 0x00}

func (c *client) greet() error {
	m, err := c.read()
	if err != nil || m.kind != preloginPacket {
		return errProtocol
	}
	encryption := min(encryptionOf(m.body), encryptNotSupported)
	if c.server.Certificate == nil {
		encryption = encryptNotSupported
	}
	options := []byte{0, 0, 11, 0, 6, 1, 0, 17, 0, 1, 0xFF} // where the version and the encryption are
	if err := c.write(replyPacket, append(append(options, version...), 0, 0, encryption)); err != nil {
		return err
	}
	plain := c.Conn
	if encryption != encryptNotSupported {
		carrier := &tunnel{link: c.link}
		// TDS 7.4 cannot carry a TLS 1.3 handshake, and go-mssqldb wants whole packets in a record.
		secure := tls.Server(carrier, &tls.Config{
			Certificates: []tls.Certificate{*c.server.Certificate}, MaxVersion: tls.VersionTLS12, DynamicRecordSizingDisabled: true,
		})
		if err := secure.Handshake(); err != nil {
			return err
		}
		carrier.done, c.Conn = true, secure
	}
	if m, err = c.read(); err != nil || m.kind != loginPacket || len(m.body) < 94 {
		return errProtocol
	}
	if encryption != encryptOn {
		c.Conn = plain
	}
	return c.logIn(m.body)
}

func encryptionOf(prelogin []byte) byte {
	for option := prelogin; len(option) >= 5 && option[0] != 0xFF; option = option[5:] {
		if at := int(be.Uint16(option[1:])); option[0] == 1 && at < len(prelogin) {
			const required = 3
			if prelogin[at] == required {
				return encryptOn
			}
			return prelogin[at]
		}
	}
	return encryptNotSupported
}

func (c *client) logIn(body []byte) error {
	const packetSize, typeFlags, user, password, database = 8, 26, 40, 44, 68
	const readOnlyIntent = 0x20
	field := func(at int) []byte {
		start := min(int(le.Uint16(body[at:])), len(body))
		return body[start:min(start+2*int(le.Uint16(body[at+2:])), len(body))]
	}
	secret := field(password)
	for i, b := range secret {
		secret[i] = (b^0xA5)<<4 | (b^0xA5)>>4
	}
	c.login = sqltype.FromUTF16(field(user))
	session, failure := c.server.Engine.Open(engine.Login{
		Name: c.login, Password: sqltype.FromUTF16(secret), Database: sqltype.FromUTF16(field(database)),
		OnReplica: c.server.Replica, ReadOnlyIntent: body[typeFlags]&readOnlyIntent != 0,
	})
	var r reply
	if failure != nil {
		r.failure(failure)
		r.done(doneToken, doneError, 0)
		return errors.Join(failure, c.write(replyPacket, r.data))
	}
	size := min(max(int(le.Uint32(body[packetSize:])), 512), 32767)
	r.database(session.Database())
	r.sized(envChangeToken, append(sqltype.AppendCollation([]byte{envCollation, 5}, sqltype.Type{}), 0))
	r.sized(loginAckToken, append(sqltype.AppendName([]byte{1, 0x74, 0, 0, 4}, "Microsoft SQL Server"), version...))
	r.sized(envChangeToken, sqltype.AppendName(sqltype.AppendName([]byte{envPacketSize}, strconv.Itoa(size)), "4096"))
	r.done(doneToken, 0, 0)
	if err := c.write(replyPacket, r.data); err != nil {
		session.Close()
		return err
	}
	c.session, c.packetSize = session, size
	return nil
}
