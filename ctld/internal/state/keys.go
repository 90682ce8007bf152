package state

import (
	"crypto/sha256"

	"gangway/proto"
)

// keyLifetime is how long a submission can be repeated safely. It starts
// afresh at a restart, since clients keep trying through an outage.
const keyLifetime = 15 * proto.Minute

// KeyHash stands for one user's idempotency key. Zero means none.
type KeyHash [16]byte

// HashKey returns the hash of a user's key.
func HashKey(user proto.UserName, key string) KeyHash {
	if key == "" {
		return KeyHash{}
	}
	sum := sha256.Sum256([]byte(string(user) + "\x00" + key))
	return KeyHash(sum[:16])
}

// Key records what a submission created.
type Key struct {
	Hash KeyHash       `cbor:"1,keyasint"`
	Made proto.StepRef `cbor:"2,keyasint"`
}

// Expired reports whether a Key in a Batch is to be deleted.
func (k Key) Expired() bool { return k.Made.Attempt.Job == 0 }

type keyring struct {
	made map[KeyHash]proto.StepRef
	// bunches are oldest first.
	bunches []bunch
}

// bunch is keys that expire together, and so with one commit of bounded size.
type bunch struct {
	hashes  []KeyHash
	expires proto.Time
}

const (
	bunchSize = 2048
	bunchSpan = 10 * proto.Second
)

func (r *keyring) add(now proto.Time, k Key) {
	if n := len(r.bunches); n == 0 || len(r.bunches[n-1].hashes) == bunchSize || r.bunches[n-1].expires < now.Add(keyLifetime) {
		r.bunches = append(r.bunches, bunch{expires: now.Add(keyLifetime + bunchSpan)})
	}
	last := &r.bunches[len(r.bunches)-1]
	r.made[k.Hash], last.hashes = k.Made, append(last.hashes, k.Hash)
}

func (r *keyring) nextExpiry() proto.Time {
	if len(r.bunches) == 0 {
		return proto.Never
	}
	return r.bunches[0].expires
}

// shift follows a step of the clock.
func (r *keyring) shift(step proto.Duration) {
	for i := range r.bunches {
		r.bunches[i].expires = r.bunches[i].expires.Add(step)
	}
}

func (m *Machine) remember(hash KeyHash, made proto.StepRef) {
	if hash != (KeyHash{}) {
		m.keys.add(m.now, Key{hash, made})
		m.batch.Keys = append(m.batch.Keys, Key{hash, made})
	}
}

func (m *Machine) expireKeys() {
	r := &m.keys
	for r.nextExpiry() <= m.now && len(m.batch.Keys) < bunchSize {
		for _, hash := range r.bunches[0].hashes {
			m.batch.Keys = append(m.batch.Keys, Key{Hash: hash})
			delete(r.made, hash)
		}
		r.bunches[0], r.bunches = bunch{}, r.bunches[1:]
	}
}
