package keystore

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/youmark/pkcs8"
	"pgregory.net/rapid"
	"software.sslmate.com/src/go-pkcs12"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func selfSigned(seed byte) (ed25519.PrivateKey, *x509.Certificate) {
	key := ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize))
	return key, must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, key.Public(), key))))
}

func TestTheKeysCertificateComesFirstAndEachOnce(t *testing.T) {
	key, own := selfSigned(1)
	otherKey, other := selfSigned(2)
	file := filepath.Join(t.TempDir(), "store")
	must(0, os.WriteFile(file, must(pkcs12.Modern.Encode(key, other, []*x509.Certificate{own, other}, "password")), 0o600))
	cert := must(ReadIdentity(file, "password", ""))
	if len(cert.Certificate) != 2 || !bytes.Equal(cert.Certificate[0], own.Raw) {
		t.Errorf("got %d certificates, with the serial number %v first", len(cert.Certificate), cert.Leaf.SerialNumber)
	}
	if _, err := Pair(own.Raw, must(x509.MarshalPKCS8PrivateKey(otherKey)), ""); err == nil {
		t.Error("another's key is taken")
	}
}

func TestADamagedKeyIsAnErrorOrTheSameKey(t *testing.T) {
	key, own := selfSigned(1)
	encrypted := must(pkcs8.MarshalPrivateKey(key, []byte("password"), nil))
	rapid.Check(t, func(t *rapid.T) {
		damaged := bytes.Clone(encrypted)
		damaged[rapid.IntRange(0, len(damaged)-1).Draw(t, "at")] ^= rapid.Byte().Draw(t, "bits")
		text := pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: damaged})
		text = bytes.ReplaceAll(text, []byte("\n"), []byte(rapid.SampledFrom([]string{"\n", "\r\n", " ", "", `\n`}).Draw(t, "break")))
		cert, err := Pair(own.Raw, text, "password")
		if err == nil && !key.Equal(cert.PrivateKey) || err != nil && bytes.Equal(damaged, encrypted) {
			t.Fatalf("got %v", err)
		}
	})
}

func TestAShortFileIsNoLostConnection(t *testing.T) {
	_, err := Trusted([]byte{0xfe, 0xed, 0xfe, 0xed, 0, 0}, "")
	if err == nil || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %#v", err)
	}
}
