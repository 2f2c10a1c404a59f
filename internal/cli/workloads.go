package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/humanize"
	"github.com/weirq/weir/internal/base/podlist"
	"github.com/weirq/weir/internal/cli/output"
)

func newWorkloadsCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "workloads", Short: "Record which images are running, so that they are scanned first"}
	cmd.AddCommand(newWorkloadsSyncCommand(a), newWorkloadsListCommand(a), newWorkloadsClustersCommand(a), newWorkloadsRemoveCommand(a))
	return cmd
}

func newWorkloadsSyncCommand(a *app) *cobra.Command {
	var (
		request      weirtype.WorkloadSync
		overdueAfter string
	)
	cmd := &cobra.Command{
		Use:   "sync --cluster NAME (FILE | -)",
		Short: "Replace the set of a cluster's running images",
		Long: `Replace a cluster's set with the images in FILE: the output of "kubectl get pods -A" as JSON or
YAML, or one reference per line. They are pinned while they run, and scanned first. Only each
image, namespace and owner is sent. Empty or truncated input replaces nothing.`,
		Example: `  kubectl get pods -A -o json | weir workloads sync --cluster prod -
  docker ps --format '{{.Image}}' | weir workloads sync --cluster build-host --overdue-after 2d -`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if err := checkClusterFlag(request.Cluster); err != nil {
				return err
			}
			if request.OverdueAfterSeconds, err = parseSecondsFlag("overdue-after", overdueAfter); err != nil {
				return err
			}
			return a.syncWorkloads(cmd.Context(), request, args[0])
		},
	}
	cmd.Flags().StringVar(&request.Cluster, "cluster", "", "`name` of the cluster")
	cmd.Flags().StringVar(&overdueAfter, "overdue-after", "2h", "without another sync in this `duration`, the cluster is a coverage gap")
	return cmd
}

func checkClusterFlag(name string) error {
	if name == "" {
		return usagef("--cluster is required")
	}
	if err := weirtype.CheckClusterName(name); err != nil {
		return usagef("--cluster: %w", err)
	}
	return nil
}

func (a *app) syncWorkloads(ctx context.Context, request weirtype.WorkloadSync, path string) error {
	backend, err := a.openBackend(ctx)
	if err != nil {
		return err
	}
	if request.Images, err = a.readRunningImages(ctx, path); err != nil {
		return fmt.Errorf("nothing was replaced: %w", err)
	}
	result, err := backend.SyncWorkloads(ctx, request)
	if _, isInvalid := errors.AsType[*weirtype.InvalidError](err); isInvalid {
		return fmt.Errorf("nothing was replaced: %w", err)
	} else if err != nil {
		return err
	}
	if result.UnscannableCount > 0 {
		a.err.Linef("Warning: %s no source or no registry digest; see `weir coverage --cluster %s`.",
			humanize.Count(result.UnscannableCount, "image has", "images have"), result.Cluster)
	}
	if a.json {
		return a.out.JSON(result)
	}
	a.out.Linef("Cluster %s: %s in %s.", result.Cluster, humanize.Count(result.ImageCount, "image", "images"), humanize.Count(result.WorkloadCount, "workload", "workloads"))
	return nil
}

func (a *app) readRunningImages(ctx context.Context, path string) ([]weirtype.RunningImage, error) {
	in := a.in
	if path != stdinName {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		in = file
	}
	progress := output.NewProgress(a.err, "Bytes read", 0)
	defer progress.Close()
	return podlist.Read(newCancelableReader(ctx, &progressReader{Reader: in, progress: progress}))
}

func newWorkloadsListCommand(a *app) *cobra.Command {
	var filter weirtype.WorkloadFilter
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List each image of each workload",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			backend, err := a.openBackend(cmd.Context())
			if err != nil {
				return err
			}
			headers := []string{"CLUSTER", "NAMESPACE", "KIND", "NAME", "IMAGE", "SOURCE", "GAP", "TARGET"}
			return printList(a, backend.ListWorkloads(cmd.Context(), filter), "No workloads match.", headers, func(w weirtype.WorkloadImage) []string {
				return []string{w.Cluster, w.Namespace, w.Kind, w.Name, w.Image, w.Source, string(w.Gap), w.Target}
			})
		},
	}
	cmd.Flags().StringVar(&filter.Cluster, "cluster", "", "only the cluster with this `name`")
	cmd.Flags().StringVar(&filter.Namespace, "namespace", "", "only the namespace with this `name`")
	return cmd
}

func newWorkloadsClustersCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "clusters",
		Short: "List the clusters and their last syncs",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			backend, err := a.openBackend(cmd.Context())
			if err != nil {
				return err
			}
			headers := []string{"CLUSTER", "IMAGES", "UNSCANNABLE", "SYNCED", "OVERDUE"}
			return printList(a, backend.ListClusters(cmd.Context()), "No cluster has been synced.", headers, func(c weirtype.Cluster) []string {
				return []string{c.Name, humanize.Number(c.ImageCount), humanize.Number(c.UnscannableCount), humanize.Time(c.SyncedAt), strconv.FormatBool(c.Overdue)}
			})
		},
	}
}

func newWorkloadsRemoveCommand(a *app) *cobra.Command {
	var cluster string
	cmd := &cobra.Command{
		Use:   "remove --cluster NAME",
		Short: "Delete a cluster's set and end its pins",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := checkClusterFlag(cluster); err != nil {
				return err
			}
			backend, err := a.openBackend(cmd.Context())
			if err != nil {
				return err
			}
			if err := backend.RemoveCluster(cmd.Context(), cluster); err != nil {
				return err
			}
			if a.json {
				return a.out.JSON(map[string]string{"removed": cluster})
			}
			a.out.Linef("Cluster %s is removed.", cluster)
			return nil
		},
	}
	cmd.Flags().StringVar(&cluster, "cluster", "", "`name` of the cluster")
	return cmd
}
