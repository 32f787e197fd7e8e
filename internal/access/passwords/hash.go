package passwords

import (
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha512"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/crypto/argon2"
)

// An Algorithm is a way to hash, by the name that mosquitto_passwd has for it.
type Algorithm string

// The algorithms.
const (
	PBKDF2   Algorithm = "sha512-pbkdf2"
	SHA512   Algorithm = "sha512"
	Argon2id Algorithm = "argon2id"
)

const (
	// DefaultIterations cost a few milliseconds. That is ten times the work of
	// mosquitto 2.1's for someone who has stolen the file, and one core can still
	// let in over a thousand clients before their time to connect is up.
	DefaultIterations = 10_000
	// MaxIterations and the bounds on Argon2 keep one user's hash from holding up all other logins.
	MaxIterations = 1_000_000

	maxArgonKiB         = 256 << 10
	maxArgonPasses      = 10
	maxArgonParallelism = 16
	minArgonSalt        = 8
	minArgonSum         = 16
	maxArgonSum         = 128

	saltLength = 12 // mosquitto 2.0 takes no other
)

// A hash is what a password file holds of one password.
type hash struct {
	algorithm   Algorithm
	rounds      int // PBKDF2's iterations, or Argon2's passes
	memory      int // Argon2's, in KiB
	parallelism int // Argon2's
	salt, sum   []byte
}

// A Method says how to hash new passwords. Only PBKDF2 has Iterations.
type Method struct {
	Algorithm  Algorithm
	Iterations int
}

func (m Method) hash(password []byte) *hash {
	h := &hash{algorithm: m.Algorithm, rounds: m.Iterations, salt: make([]byte, saltLength)}
	if m.Algorithm == Argon2id {
		// These are mosquitto's parameters.
		h = &hash{algorithm: Argon2id, rounds: 1, memory: 47104, parallelism: 1, salt: make([]byte, 16)}
	}
	rand.Read(h.salt)
	h.sum = h.derive(password, sha512.Size)
	return h
}

func (h *hash) derive(password []byte, size int) []byte {
	switch h.algorithm {
	case Argon2id:
		return argon2.IDKey(password, h.salt, uint32(h.rounds), uint32(h.memory), uint8(h.parallelism), uint32(size))
	case PBKDF2:
		sum, _ := pbkdf2.Key(sha512.New, string(password), h.salt, h.rounds, size) // an error leaves nil, which matches nothing
		return sum
	default:
		sum := sha512.Sum512(slices.Concat(password, h.salt))
		return sum[:]
	}
}

func (h *hash) matches(password []byte) bool {
	return subtle.ConstantTimeCompare(h.derive(password, len(h.sum)), h.sum) == 1
}

func (h *hash) encode() string {
	var head string
	encoding := base64.StdEncoding
	switch h.algorithm {
	case Argon2id:
		head = fmt.Sprintf("$argon2id$v=19$m=%d,t=%d,p=%d", h.memory, h.rounds, h.parallelism)
		encoding = base64.RawStdEncoding
	case PBKDF2:
		head = fmt.Sprint("$7$", h.rounds)
	default:
		head = "$6"
	}
	return head + "$" + encoding.EncodeToString(h.salt) + "$" + encoding.EncodeToString(h.sum)
}

// No error quotes the text, which may be a password.
var (
	errPlain   = errors.New("the password is not hashed; 'mq passwd -U FILE' hashes those in plain text")
	errUnknown = errors.New("the hash is not one of mosquitto's, $6$, $7$ or $argon2id$; set the password again with 'mq passwd'")
	errDamaged = errors.New("the hash is damaged, or not in mosquitto's form; set the password again with 'mq passwd'")
)

var argonParameters = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^m=(\d+),t=(\d+),p=(\d+)$`) })

// parseHash reads $ID$SALT$SUM, which has any parameters after ID as fields of their own.
func parseHash(text string) (*hash, error) {
	fields := strings.Split(text, "$")
	if len(fields) < 3 || fields[0] != "" {
		return nil, errPlain
	}
	algorithm, known := algorithmWithID(fields[1])
	switch {
	case len(fields) == 3 && known:
		return nil, errDamaged
	case len(fields) == 3:
		return nil, errPlain
	case !known:
		return nil, errUnknown
	}
	last := len(fields) - 1
	salt, saltErr := decodeBase64(fields[last-1])
	sum, sumErr := decodeBase64(fields[last])
	if saltErr != nil || sumErr != nil || len(salt) == 0 {
		return nil, errDamaged
	}
	// crypt(3) has a $6$ too, with a sum of the same length, but no padding.
	if algorithm == SHA512 && !strings.HasSuffix(text, "==") {
		return nil, errDamaged
	}
	h := &hash{algorithm: algorithm, salt: salt, sum: sum}
	if err := h.readParameters(fields[2 : last-1]); err != nil {
		return nil, err
	}
	return h, nil
}

func algorithmWithID(id string) (algorithm Algorithm, known bool) {
	switch id {
	case "6":
		return SHA512, true
	case "7":
		return PBKDF2, true
	case "argon2id":
		return Argon2id, true
	}
	return "", false
}

// decodeBase64 takes text with or without its padding.
func decodeBase64(text string) ([]byte, error) {
	return base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "="))
}

// readParameters sets the costs of the hash, and checks that its salt and its sum suit its algorithm.
func (h *hash) readParameters(parameters []string) error {
	switch h.algorithm {
	case Argon2id:
		sizesFit := len(h.salt) >= minArgonSalt && len(h.sum) >= minArgonSum && len(h.sum) <= maxArgonSum
		if len(parameters) != 2 || parameters[0] != "v=19" || !sizesFit {
			return errDamaged
		}
		return h.readArgonCosts(parameters[1])
	case PBKDF2:
		if len(parameters) != 1 || len(h.sum) != sha512.Size {
			return errDamaged
		}
		return readCost(&h.rounds, parameters[0], 1, MaxIterations, "iterations")
	default:
		if len(parameters) != 0 || len(h.sum) != sha512.Size {
			return errDamaged
		}
		return nil
	}
}

func (h *hash) readArgonCosts(text string) error {
	costs := argonParameters().FindStringSubmatch(text)
	if costs == nil {
		return errDamaged
	}
	if err := readCost(&h.parallelism, costs[3], 1, maxArgonParallelism, "lanes"); err != nil {
		return err
	}
	if err := readCost(&h.rounds, costs[2], 1, maxArgonPasses, "passes"); err != nil {
		return err
	}
	return readCost(&h.memory, costs[1], 8*h.parallelism, maxArgonKiB, "KiB of memory")
}

func readCost(target *int, text string, least, most int, unit string) error {
	cost, err := strconv.Atoi(text)
	if err != nil || cost < least || cost > most {
		return fmt.Errorf("the hash must take from %d to %d %s; set the password again with 'mq passwd'", least, most, unit)
	}
	*target = cost
	return nil
}
