package serve

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"example.com/mq/internal/command/serve/adminserver"
	"example.com/mq/internal/connect/adminapi"
	"example.com/mq/internal/connect/host"
	"example.com/mq/internal/net/transport"
)

// An adminSocket is where mq admin reaches the broker. The zero value is none.
type adminSocket struct {
	server *adminserver.Server
	path   string
	folder string // a temporary one that holds it, or empty
}

// adminPath is absolute if a child is told of it, since that may change its folder.
func (o *Options) adminPath() string {
	if len(o.Command) == 0 && o.OnReady == "" {
		return o.Admin
	}
	return transport.Endpoint{Socket: o.Admin}.Absolute().Socket
}

// checkAdminName refuses a name that cannot be the admin socket, whatever files there are.
func (o *Options) checkAdminName(h *host.Options) error {
	if o.Admin == "" {
		return nil
	}
	if transport.IsAbstract(o.Admin) {
		return o.adminError(errors.New("an abstract socket has no mode, so every user could open it; give the path of a file"))
	}
	for _, b := range h.Bindings() {
		if b.Endpoint.Socket != "" && isSamePlace(b.Endpoint.Socket, o.Admin) {
			return o.adminError(errors.New("an MQTT listener has that socket; give each a path of its own"))
		}
	}
	return o.adminError(transport.CheckSocketLength(o.adminPath()))
}

// isSamePlace compares two paths of files that need not be there.
func isSamePlace(a, b string) bool {
	folderOfA, errA := os.Stat(filepath.Dir(a))
	folderOfB, errB := os.Stat(filepath.Dir(b))
	if errA != nil || errB != nil {
		return filepath.Clean(a) == filepath.Clean(b)
	}
	return os.SameFile(folderOfA, folderOfB) && filepath.Base(a) == filepath.Base(b)
}

func (o *Options) adminError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("--admin %s: %w", o.adminPath(), err)
}

// checkAdmin is the part of --check that looks at --admin.
func (r *checkReport) checkAdmin(o *Options, h *host.Options) error {
	if o.Admin == "" {
		return nil
	}
	r.line("admin", "%s", o.Admin)
	if err := o.checkAdminName(h); err != nil {
		return err
	}
	if transport.IsLiveSocket(o.Admin) {
		r.line("warning", "%s is in use; what holds it must stop before this broker starts", o.Admin)
	}
	err := transport.CheckSocket(o.Admin)
	if errors.Is(err, os.ErrNotExist) && h.Broker.DataDir != "" && isSamePlace(filepath.Dir(o.Admin), h.Broker.DataDir) {
		return nil // The broker makes that folder first.
	}
	return o.adminError(err)
}

func (r *run) listenForAdmin() error {
	if r.Admin == "" {
		if len(r.Command) > 0 {
			r.listenInTemporaryFolder()
		}
		return nil
	}
	if err := transport.CheckSocket(r.adminPath()); err != nil {
		return r.adminError(err)
	}
	return r.adminError(r.openAdmin(r.adminPath()))
}

// listenInTemporaryFolder lets a command run even if no folder can hold a socket, since most have no use for one.
func (r *run) listenInTemporaryFolder() {
	var failures []error
	// TMPDIR may be missing or too long. In a read-only container only the last can be written.
	for _, parent := range []string{os.TempDir(), "/tmp", "/dev/shm"} {
		err := r.openAdminUnder(parent)
		if err == nil {
			return
		}
		failures = append(failures, err)
	}
	r.Log.broker.Info("no admin socket; name one with --admin", "reason", errors.Join(failures...))
}

func (r *run) openAdminUnder(parent string) error {
	parent, err := filepath.Abs(parent)
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp(parent, "mq-")
	if err != nil {
		return err
	}
	if err := r.openAdmin(filepath.Join(folder, "admin.sock")); err != nil {
		return errors.Join(err, os.Remove(folder))
	}
	r.admin.folder = folder
	return nil
}

func (r *run) openAdmin(path string) error {
	l, err := transport.Listen(transport.Endpoint{Socket: path}, nil, transport.ListenOptions{Mode: 0o600})
	if err != nil {
		return errors.Unwrap(err) // without the path as a URL
	}
	server := adminserver.New(l, r.server.Broker, r.Log.broker, adminserver.DefaultTimeouts())
	r.admin = adminSocket{server: server, path: path}
	return nil
}

// variable is for a child's environment. With no socket it is empty, since an inherited one is another broker's.
func (a adminSocket) variable() string { return adminapi.Variable + "=" + a.path }

// serve answers requests until close, and calls fail if the listener breaks.
func (a adminSocket) serve(fail func(error)) {
	if a.server == nil {
		return
	}
	if err := a.server.Serve(); err != nil {
		fail(fmt.Errorf("the admin socket %s: %w", a.path, err))
	}
}

func (a adminSocket) close() {
	if a.server != nil {
		a.server.Close()
	}
	if a.folder != "" {
		_ = os.RemoveAll(a.folder)
	}
}
