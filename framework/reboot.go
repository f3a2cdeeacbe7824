package framework

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/onsi/ginkgo/v2"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/harness/agent"
)

func (r *Run) agentOn(node string) agent.Agent {
	return agent.Agent{Base: agent.Base{Client: r.Client, Prefix: target.Prefix}, Node: node}
}

// reboot cuts the node's power with the user's command, in place of the simulation.
func (n *Node) reboot(ctx context.Context, fault node.Fault) history.Moment {
	ginkgo.GinkgoHelper()
	n.run.risk(fault.Hazard)
	Must(n.stillUnoccupied(ctx))
	before, err := n.inside.Boot(ctx)
	Must(err)
	Must(n.syncDisk(ctx))
	fault.Simulated, fault.Outage = false, true
	end := n.recordFault(ctx, fault)

	bounded, cancel := context.WithTimeout(ctx, rebootTimeout)
	defer cancel()
	cmd := command.New(bounded, "sh", "-c", target.Existing.RebootCommand)
	cmd.Env = append(slices.Clone(userEnviron), "NODE="+n.Name)
	// Its status is only a clue: a command that runs on the node dies with it.
	// What it prints is dropped, as it may hold a password.
	failure := cmd.Run()
	patience := rebootTimeout
	if failure != nil {
		patience, failure = outcomeTimeout, fmt.Errorf("--reboot-command: %w; run it by hand to see what it prints", failure)
	}
	after, err := n.awaitBoot(bounded, before, patience)
	if err != nil {
		Must(errors.Join(err, failure))
	}
	at := end(map[string]string{"boot.old": before, "boot.new": after})
	Must(n.awaitKubelet(ctx))
	return at
}

// syncDisk comes before a real power cut. The guarantees are about a node whose disk is as the kubelet left it.
func (n *Node) syncDisk(ctx context.Context) error {
	_, err := n.inside.Run(ctx, `sync -f /var/lib /var/log "$1"`, n.Description().KubeletRoot)
	return err
}

// awaitBoot waits until the node has started again and has a new agent. It
// gives up if the old one still answers after patience.
func (n *Node) awaitBoot(ctx context.Context, old string, patience time.Duration) (boot string, err error) {
	began := time.Now()
	err = wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		asking, cancel := context.WithTimeout(ctx, agentSilence)
		defer cancel()
		var err error
		switch boot, err = n.inside.Boot(asking); {
		case err != nil:
			// The pod waits for the node to come back. If it dies with the node instead, the next turn makes another.
			_ = n.run.agentOn(n.Name).Launch(ctx, target.Image, true)
		case boot == old && time.Since(began) > patience:
			return false, errors.New("it never went down")
		}
		return err == nil && boot != old, nil
	})
	if err != nil {
		return "", fmt.Errorf("node %s did not start again: %w", n.Name, err)
	}
	return boot, nil
}
