//go:build linux && cgo

package nvml

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/NVIDIA/go-nvml/pkg/dl"
	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"golang.org/x/sys/unix"

	"github.com/nodemark/nodemark/internal/facts"
)

// Linked says whether this build can be its own child.
const Linked = true

// RunChild loads the library into this process, which should do nothing else,
// reads its job from stdin, and after each query writes all it knows to stdout
// as one line of JSON.
// What the driver refuses is part of that report, not an error.
func RunChild(library string) error {
	var j job
	if err := json.NewDecoder(os.Stdin).Decode(&j); err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("read the NVML probe's job: %w", err)
	}
	out, err := takeStdout()
	if err != nil {
		return fmt.Errorf("keep stdout from the NVML library: %w", err)
	}
	defer out.Close()

	var writeErr error
	encoder := json.NewEncoder(out)
	report := func(f facts.Fact[facts.NVML]) { writeErr = cmp.Or(writeErr, encoder.Encode(f)) }

	if err := load(library); err != nil {
		report(facts.Fail[facts.NVML](err))
	} else {
		queryDriver(nvml.New(nvml.WithLibraryPath(library)), j, report)
	}
	return writeErr
}

// takeStdout returns stdout under a new descriptor, and sends what anyone else
// writes to the old one to stderr.
func takeStdout() (*os.File, error) {
	fd, err := unix.FcntlInt(uintptr(unix.Stdout), unix.F_DUPFD_CLOEXEC, unix.Stderr+1)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "stdout"), unix.Dup3(unix.Stderr, unix.Stdout, 0)
}

// load opens the library ahead of go-nvml, which would hide the loader's reason
// for refusing it, and would die on a library that is not NVML.
func load(library string) error {
	lib := dl.New(library, dl.RTLD_LAZY|dl.RTLD_GLOBAL)
	if err := lib.Open(); err != nil {
		return fmt.Errorf("load the NVML library: %w; install the NVIDIA driver, or correct NODEMARK_NVML_LIBRARY", err)
	}
	if lib.Lookup(initFunction) != nil {
		return fmt.Errorf("%s is not an NVML library, as it lacks %s; point NODEMARK_NVML_LIBRARY at %s", library, initFunction, libraryName)
	}
	return nil
}
