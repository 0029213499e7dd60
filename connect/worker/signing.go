package worker

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"hash"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/configstore"
	"github.com/spoorcdc/spoor/connect/internal/topiclog"
)

var hashes = map[string]func() hash.Hash{
	"HmacSHA1": sha1.New, "HmacSHA224": sha256.New224, "HmacSHA256": sha256.New, "HmacSHA384": sha512.New384, "HmacSHA512": sha512.New,
}

var (
	algorithms = slices.Sorted(maps.Keys(hashes))

	keyLifetime = cluster.Millis("inter.worker.key.ttl.ms", connect.Int, 0).Default("3600000").
			Doc("How long the leader keeps the key with which workers sign their calls to it; 0 is for ever.")
	keyAlgorithm = cluster.Enum("inter.worker.key.generation.algorithm", algorithms...).Default("HmacSHA256").
			Doc("The algorithm that the key is made for.")
	keyBits = cluster.Int("inter.worker.key.size", connect.Int, 40, math.MaxInt16).
		Doc("The size of the key in bits. By default, that of the algorithm's hash.")
	signatureAlgorithm = cluster.Enum("inter.worker.signature.algorithm", algorithms...).Default("HmacSHA256").
				Doc("The algorithm with which this worker signs.")
	verificationAlgorithms = cluster.List("inter.worker.verification.algorithms").Default("HmacSHA256").Check(knownAlgorithms).
				Doc("The algorithms whose signatures this worker accepts.")
)

func knownAlgorithms(names []string) error {
	for _, name := range names {
		if hashes[name] == nil {
			return fmt.Errorf("%q is none of %s", name, strings.Join(algorithms, ", "))
		}
	}
	return nil
}

// A Signature shows that a call comes from a worker that can read the config topic.
type Signature struct {
	Algorithm string
	MAC       []byte
}

// Sign signs the body of a call to another worker.
func (w *Worker) Sign(ctx context.Context, body []byte) (Signature, error) {
	return w.sign(ctx, signatureAlgorithm.Get(w.cfg), body)
}

func (w *Worker) sign(ctx context.Context, algorithm string, body []byte) (Signature, error) {
	if err := w.refresh(ctx); err != nil {
		return Signature{}, err
	}
	key := w.env.Configs.SessionKey().Key
	if key == nil {
		return Signature{}, refuse(ErrStarting, "This worker is still starting up and has not been able to read a session key from the config topic yet")
	}
	mac := hmac.New(hashes[algorithm], key)
	mac.Write(body)
	return Signature{algorithm, mac.Sum(nil)}, nil
}

// CheckSignature returns nil if a worker of this cluster has signed body.
func (w *Worker) CheckSignature(ctx context.Context, body []byte, given Signature) error {
	if accepted := verificationAlgorithms.Get(w.cfg); !slices.Contains(accepted, given.Algorithm) {
		return refuse(ErrInvalid, "This worker does not support the '%s' key signing algorithm used by other workers. This worker is currently configured to use: [%s]. "+
			"Check that all workers' configuration files permit the same set of signature algorithms, and correct any misconfigured worker and restart it.",
			given.Algorithm, strings.Join(accepted, ", "))
	}
	want, err := w.sign(ctx, given.Algorithm, body)
	if err == nil && !hmac.Equal(want.MAC, given.MAC) {
		err = refuse(ErrForbidden, "Internal request contained invalid signature.")
	}
	return err
}

// renewSessionKeys keeps a fresh key in the config topic until ctx is done.
func (w *Worker) renewSessionKeys(ctx context.Context) {
	size := hashes[keyAlgorithm.Get(w.cfg)]().Size()
	if keyBits.IsSet(w.cfg) {
		size = int(keyBits.Get(w.cfg)+7) / 8
	}
	left := func() time.Duration {
		switch key := w.env.Configs.SessionKey(); {
		case len(key.Key) != size || key.Algorithm != keyAlgorithm.Get(w.cfg):
			return 0
		case keyLifetime.Get(w.cfg) == 0:
			return math.MaxInt64
		default:
			return time.Until(time.UnixMilli(key.Created).Add(keyLifetime.Get(w.cfg)))
		}
	}
	for {
		err := w.env.Configs.Update(ctx, func() ([]topiclog.Record, error) {
			if left() > 0 {
				return nil, nil
			}
			key := configstore.SessionKey{Key: make([]byte, size), Algorithm: keyAlgorithm.Get(w.cfg), Created: time.Now().UnixMilli()}
			_, err := rand.Read(key.Key)
			return []topiclog.Record{configstore.SessionKeyRecord(key)}, err
		})
		if err != nil && ctx.Err() == nil {
			w.log.Warn("Cannot store a session key; trying again", "error", err)
		}
		select {
		case <-time.After(max(left(), time.Second)):
		case <-ctx.Done():
			return
		}
	}
}
