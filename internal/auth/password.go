package auth

import (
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

// hashing bounds the memory and processors that a burst of sign-ins can take.
var hashing = make(chan struct{}, 2)

// HashPassword returns the form of a password to store, as a PHC string.
func HashPassword(password string) string {
	if cheapHashes.Load() {
		return hashPassword(password, Random(16), 64, 1)
	}
	return hashPassword(password, Random(16), argonMemoryKiB, argonPasses)
}

func hashPassword(password string, salt []byte, memory, passes uint32) string {
	hashing <- struct{}{}
	defer func() { <-hashing }()
	key := argon2.IDKey([]byte(password), salt, passes, memory, 1, 32)
	encode := base64.RawStdEncoding.EncodeToString
	return fmt.Sprintf(argonHeader+"$%s$%s", memory, passes, encode(salt), encode(key))
}

// CheckPassword reports whether a password matches a stored hash. With no hash it takes
// just as long, so that timing does not show which emails have accounts.
func CheckPassword(password, stored string) bool {
	var memory, passes uint32
	fields := strings.Split(stored, "$")
	if _, err := fmt.Sscanf(stored, argonHeader, &memory, &passes); err != nil || len(fields) != 6 {
		HashPassword(password)
		return false
	}
	salt, err := base64.RawStdEncoding.DecodeString(fields[4])
	return err == nil && subtle.ConstantTimeCompare([]byte(hashPassword(password, salt, memory, passes)), []byte(stored)) == 1
}
