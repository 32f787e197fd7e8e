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
	// MaxIterations and the bounds on Argon2 keep one line from holding up all others.
	MaxIterations                                   = 1_000_000
	maxArgonKiB, maxArgonPasses, maxArgonLanes      = 256 << 10, 10, 16
	minArgonSalt, minArgonSum, maxArgonSum, saltLen = 8, 16, 128, 12 // mosquitto 2.0 takes no other salt
)

// A hash is what a password file holds of one password.
type hash struct {
	algorithm     Algorithm
	rounds        int // PBKDF2's iterations, or Argon2's passes
	memory, lanes int // Argon2's, in KiB
	salt, sum     []byte
}

// A Method says how to hash new passwords. Only PBKDF2 has Iterations.
type Method struct {
	Algorithm  Algorithm
	Iterations int
}

func (m Method) hash(password []byte) *hash {
	h := &hash{algorithm: m.Algorithm, rounds: m.Iterations, salt: make([]byte, saltLen)}
	if m.Algorithm == Argon2id { // with mosquitto's parameters
		h.rounds, h.memory, h.lanes, h.salt = 1, 47104, 1, make([]byte, 16)
	}
	rand.Read(h.salt)
	h.sum = h.derive(password, sha512.Size)
	return h
}

func (h *hash) derive(password []byte, size int) []byte {
	switch h.algorithm {
	case Argon2id:
		return argon2.IDKey(password, h.salt, uint32(h.rounds), uint32(h.memory), uint8(h.lanes), uint32(size))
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
	head, encoding := "$6", base64.StdEncoding
	switch h.algorithm {
	case Argon2id:
		head, encoding = fmt.Sprintf("$argon2id$v=19$m=%d,t=%d,p=%d", h.memory, h.rounds, h.lanes), base64.RawStdEncoding
	case PBKDF2:
		head = fmt.Sprint("$7$", h.rounds)
	case SHA512:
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

func parseHash(text string) (*hash, error) {
	fields, h := strings.Split(text, "$"), &hash{}
	if len(fields) < 4 || fields[0] != "" {
		if len(fields) == 3 && fields[0] == "" && slices.Contains([]string{"6", "7", "argon2id"}, fields[1]) {
			return nil, errDamaged
		}
		return nil, errPlain
	}
	var saltErr, sumErr error
	h.salt, saltErr = base64.RawStdEncoding.DecodeString(strings.TrimRight(fields[len(fields)-2], "="))
	h.sum, sumErr = base64.RawStdEncoding.DecodeString(strings.TrimRight(fields[len(fields)-1], "="))
	whole, parameters := saltErr == nil && sumErr == nil && len(h.salt) > 0, fields[2:len(fields)-2]
	switch fields[1] {
	case "6":
		// crypt(3) has a $6$ too, with a sum of the same length, but no padding.
		h.algorithm, whole = SHA512, whole && len(parameters) == 0 && len(h.sum) == sha512.Size && strings.HasSuffix(text, "==")
	case "7":
		if h.algorithm, whole = PBKDF2, whole && len(parameters) == 1 && len(h.sum) == sha512.Size; whole {
			return h, readCost(&h.rounds, parameters[0], 1, MaxIterations, "iterations")
		}
	case "argon2id":
		h.algorithm = Argon2id
		whole = whole && len(parameters) == 2 && parameters[0] == "v=19" && len(h.salt) >= minArgonSalt && len(h.sum) >= minArgonSum && len(h.sum) <= maxArgonSum
		if whole {
			return h, h.readArgonCosts(parameters[1])
		}
	default:
		return nil, errUnknown
	}
	if !whole {
		return nil, errDamaged
	}
	return h, nil
}

func (h *hash) readArgonCosts(text string) error {
	costs := argonParameters().FindStringSubmatch(text)
	if costs == nil {
		return errDamaged
	}
	if err := readCost(&h.lanes, costs[3], 1, maxArgonLanes, "lanes"); err != nil {
		return err
	}
	if err := readCost(&h.rounds, costs[2], 1, maxArgonPasses, "passes"); err != nil {
		return err
	}
	return readCost(&h.memory, costs[1], 8*h.lanes, maxArgonKiB, "KiB of memory")
}

func readCost(target *int, text string, least, most int, unit string) (err error) {
	if *target, err = strconv.Atoi(text); err != nil || *target < least || *target > most {
		return fmt.Errorf("the hash must take from %d to %d %s; set the password again with 'mq passwd'", least, most, unit)
	}
	return nil
}
