package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/caarlos0/env/v10"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nodemark/nodemark/internal/capacity"
	"github.com/nodemark/nodemark/internal/config"
	"github.com/nodemark/nodemark/internal/kube"
)

type capacityRun struct {
	Process
	cluster *clusterFlags
	output  *format

	skip       []string
	asg        string
	apply      bool
	management clusterFlags
}

func capacityCommand(p Process) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "capacity NODE",
		Short: "Show what an autoscaler must be told to scale this node's group from zero",
		Long: "Show what the node's group must declare: CPU, memory, GPUs, labels and permanent taints. Marks of this one node,\n" +
			"startup taints and the marks of maintenance are left out. The default format is clusterapi.",
		Example: "  nodemark capacity gpu-1 -o karpenter\n  nodemark capacity gpu-1 --apply --management-kubeconfig management.yaml",
		Args:    cobra.ExactArgs(1),
	}
	d := &capacityRun{Process: p, cluster: addClusterFlags(cmd), output: addFormatFlag(cmd, "clusterapi", "aws", "karpenter", "gke")}
	cmd.Flags().StringSliceVar(&d.skip, "skip", nil, "label and taint `keys` to leave out, exact or ending in *")
	cmd.Flags().StringVar(&d.asg, "asg", "", "with -o aws: the `name` of the Auto Scaling group, to put in each tag")
	cmd.Flags().BoolVar(&d.apply, "apply", false, "write the annotations to the node's MachineDeployment or MachineSet; honours $CAPI_GROUP and $CAPI_VERSION")
	cmd.Flags().StringVar(&d.management.kubeconfig, "management-kubeconfig", "", "with --apply: the kubeconfig of Cluster API's management cluster (default: the node's own cluster)")
	cmd.Flags().StringVar(&d.management.context, "management-context", "", "with --apply: the kubeconfig context of the management cluster")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case d.apply && *d.output != "" && *d.output != "clusterapi":
			return usageError("--apply writes only to Cluster API; -o %s prints what to give to that platform's own tools", *d.output)
		case !d.apply && d.management != clusterFlags{}:
			return usageError("--management-kubeconfig and --management-context need --apply")
		case d.asg != "" && *d.output != "aws":
			return usageError("--asg needs -o aws")
		}
		return d.run(cmd.Context(), nodeName(args[0]))
	}
	return cmd
}

func (d *capacityRun) run(ctx context.Context, name string) error {
	cfg, err := d.settings()
	if err != nil {
		return err
	}
	rules := cfg.ReadRules()
	if err := rules.Err(); err != nil {
		return badFiles(err)
	}
	options := capacity.Options{Config: cfg, Skip: d.skip}
	options.Rules, _ = rules.Get()
	client, err := d.cluster.connect(d.Process, cfg)
	if err != nil {
		return err
	}
	node, err := client.GetNode(ctx, name)
	if err != nil {
		return err
	}
	template, err := capacity.Of(node, options)
	if err != nil {
		return err
	}
	d.printNotes(template.Notes)
	if d.apply {
		return d.write(ctx, cfg, node, template)
	}
	declaration, err := d.declare(template)
	if err == nil {
		d.printNotes(declaration.Notes)
		_, err = io.WriteString(d.Stdout, declaration.Text)
	}
	return err
}

func (d *capacityRun) declare(t capacity.Template) (capacity.Declaration, error) {
	switch *d.output {
	case "aws":
		return t.AWS(d.asg)
	case "karpenter":
		return t.Karpenter()
	case "gke":
		return t.GKE(), nil
	default:
		return t.ClusterAPI()
	}
}

func (d *capacityRun) write(ctx context.Context, cfg config.Config, node *corev1.Node, t capacity.Template) error {
	api, err := d.clusterAPI(ctx, cfg)
	if err != nil {
		return err
	}
	for attempt := 1; ; attempt++ {
		group, err := api.GroupOf(ctx, node)
		if err != nil {
			return err
		}
		merged := t.Merge(group.Annotations)
		if !cfg.DryRun {
			err = api.Annotate(ctx, group, merged.Annotations)
		}
		if err == nil {
			d.printResult(group, merged, cfg.DryRun)
		}
		if !apierrors.IsConflict(err) || attempt == writeAttempts {
			return err
		}
	}
}

func (d *capacityRun) clusterAPI(ctx context.Context, cfg config.Config) (kube.ClusterAPI, error) {
	management := d.management
	if management.kubeconfig == "" {
		management = clusterFlags{d.cluster.kubeconfig, cmp.Or(management.context, d.cluster.context)}
	}
	client, err := management.connect(d.Process, cfg)
	if err != nil {
		return kube.ClusterAPI{}, fmt.Errorf("the management cluster: %w", err)
	}
	variables := env.ToMap(d.Environ) // the autoscaler's variables are not settings of the agent
	api, err := client.ClusterAPI(ctx, strings.TrimSpace(variables["CAPI_GROUP"]), strings.TrimSpace(variables["CAPI_VERSION"]))
	if apierrors.IsNotFound(err) {
		err = fmt.Errorf("%w; give --management-kubeconfig if Cluster API runs elsewhere, or set CAPI_GROUP if it has another group", err)
	}
	return api, err
}

func (d *capacityRun) printResult(group *kube.MachineObject, merged capacity.Merged, dryRun bool) {
	d.printNotes(merged.Notes)
	for _, change := range merged.Changes {
		fmt.Fprintln(d.Stdout, printable(change))
	}
	switch {
	case len(merged.Changes) == 0:
		fmt.Fprintln(d.Stdout, group.Title(), "is up to date.")
	case dryRun:
		fmt.Fprintln(d.Stdout, group.Title(), "would be annotated (dry run).")
	default:
		fmt.Fprintln(d.Stdout, group.Title(), "was annotated.")
	}
}

func (d *capacityRun) printNotes(notes []string) {
	for _, note := range notes {
		d.warn(printable(note))
	}
}
