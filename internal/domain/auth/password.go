package auth

import (
	"context"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"strings"
	"sync/atomic"

	"golang.org/x/crypto/argon2"
)

// OWASP's recommended cost of Argon2id. Each hash records its own, so these can rise.
const (
	argonMemoryKiB = 19 << 10
	argonPasses    = 2
)

const argonHeader = "$argon2id$v=19$m=%d,t=%d,p=1"

var cheapHashes atomic.Bool

// WeakenPasswordsForTests makes every later hash in this process cheap, for tests that sign up thousands of users.
func WeakenPasswordsForTests() { cheapHashes.Store(true) }

// HashPassword returns the form of a password to store, as a PHC string. It waits its turn.
func HashPassword(ctx context.Context, password string) (hash string, err error) {
	memory, passes := uint32(argonMemoryKiB), uint32(argonPasses)
	if cheapHashes.Load() {
		memory, passes = 64, 1
	}
	err = hashing.take(ctx, func() { hash = hashPassword(password, Random(16), memory, passes) })
	return hash, err
}

func hashPassword(password string, salt []byte, memory, passes uint32) string {
	key := argon2.IDKey([]byte(password), salt, passes, memory, 1, 32)
	encode := base64.RawStdEncoding.EncodeToString
	return fmt.Sprintf(argonHeader+"$%s$%s", memory, passes, encode(salt), encode(key))
}

// CheckPassword reports whether a password matches a stored hash. With no hash it takes
// just as long, so that timing does not show which emails have accounts.
func CheckPassword(ctx context.Context, password, stored string) (right bool, err error) {
	var memory, passes uint32
	fields := strings.Split(stored, "$")
	if _, err := fmt.Sscanf(stored, argonHeader, &memory, &passes); err != nil || len(fields) != 6 {
		_, err := HashPassword(ctx, password)
		return false, err
	}
	salt, err := base64.RawStdEncoding.DecodeString(fields[4])
	if err != nil {
		return false, fmt.Errorf("read the salt of a stored password: %w", err)
	}
	var hash string
	err = hashing.take(ctx, func() { hash = hashPassword(password, salt, memory, passes) })
	return subtle.ConstantTimeCompare([]byte(hash), []byte(stored)) == 1, err
}
