package transport

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"example.com/mq/internal/process/account"
)

var errNotSocket = errors.New("a file that is not a socket is in the way; move it, or choose another path")

// IsAbstract reports whether a socket's name is in Linux's abstract namespace, where it has no file and no mode.
func IsAbstract(path string) bool { return strings.HasPrefix(path, "@") }

// CheckSocketLength fails for a path that this system cannot bind or dial.
func CheckSocketLength(path string) error {
	const maxPath = len(syscall.RawSockaddrUnix{}.Path) - 1 // less its NUL
	if len(path) > maxPath {
		return fmt.Errorf("the path is over %d bytes; choose a shorter one", maxPath)
	}
	return nil
}

// CheckSocket finds what would keep [Listen] from making a socket, other than one that is in use. It changes nothing.
func CheckSocket(path string) error {
	if err := CheckSocketLength(path); err != nil || IsAbstract(path) {
		return err
	}
	if isOtherFile(path) {
		return errNotSocket
	}
	return account.CheckWritable(filepath.Dir(path))
}

func isOtherFile(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().Type() != fs.ModeSocket
}

// IsLiveSocket reports whether there is a socket at path that [Listen] would not replace.
func IsLiveSocket(path string) bool { return isSocket(path) && !isStale(path) }

func isSocket(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().Type() == fs.ModeSocket
}

// isStale reports whether path is a socket that no process has. A stream is refused also by a live
// one that has yet to listen, or on macOS has a full backlog. A datagram socket tells those
// apart, since a live one answers that the type is wrong.
func isStale(path string) bool {
	return isSocket(path) && refuses("unixgram", path) && refuses("unix", path)
}

func refuses(network, path string) bool {
	conn, err := net.Dial(network, path)
	if err == nil {
		_ = conn.Close()
	}
	return errors.Is(err, syscall.ECONNREFUSED)
}

// removeIfStale removes the socket that a killed server left, and nothing else.
func removeIfStale(path string) {
	if !isStale(path) {
		return
	}
	// Of two servers that have both found it stale, the second must not remove the first one's new socket.
	unlock := lockFolder(filepath.Dir(path))
	defer unlock()
	if isStale(path) {
		_ = os.Remove(path)
	}
}

func listenOnSocket(path string, mode fs.FileMode) (net.Listener, error) {
	if IsAbstract(path) {
		return net.Listen("unix", path)
	}
	removeIfStale(path)
	l, err := listenWithMode(path, mode)
	if err != nil {
		return nil, err
	}
	l.(*net.UnixListener).SetUnlinkOnClose(false)
	own, err := os.Lstat(path)
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return &socketFile{Listener: l, path: path, own: own}, nil
}

// A socketFile is a listener that removes its file when it closes, unless another has taken the path.
type socketFile struct {
	net.Listener
	path    string
	own     fs.FileInfo
	removal sync.Once
}

// Close looks at the file first, since its inode cannot be reused while the socket is open.
func (s *socketFile) Close() error {
	s.removal.Do(func() {
		if now, err := os.Lstat(s.path); err == nil && os.SameFile(now, s.own) {
			_ = os.Remove(s.path)
		}
	})
	return s.Listener.Close()
}
