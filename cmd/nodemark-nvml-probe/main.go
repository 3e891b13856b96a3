// Command nodemark-nvml-probe asks the NVIDIA driver on behalf of a nodemark that
// was built without cgo, and looks for it in its own folder. It is not for people.
package main

import (
	"fmt"
	"os"

	"github.com/nodemark/nodemark/internal/nvml"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "nodemark runs this program itself; to see what it finds, run nodemark detect")
		os.Exit(2)
	}
	if err := nvml.RunChild(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
