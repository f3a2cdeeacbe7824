package main

import (
	"context"
	"encoding/json"
	"log"
	"net"
	"os"
	"syscall"

	"github.com/podproof/podproof/internal/witness/nodeagent"
	"github.com/podproof/podproof/internal/witness/protocol"
)

// connectAgent runs in the pod that launches an agent. The API server's Service is its last choice.
func connectAgent(servers []string) error {
	var s nodeagent.Settings
	if err := json.Unmarshal([]byte(os.Getenv("SETTINGS")), &s); err != nil {
		return err
	}
	s.Token, s.CA = os.Getenv("TOKEN"), os.Getenv("CA")
	if host := os.Getenv("KUBERNETES_SERVICE_HOST"); host != "" {
		servers = append(servers, "https://"+net.JoinHostPort(host, os.Getenv("KUBERNETES_SERVICE_PORT")))
	}
	s, err := nodeagent.Connect(context.Background(), s, servers...)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(s)
}

func runAgent() error {
	var s nodeagent.Settings
	if err := json.NewDecoder(os.Stdin).Decode(&s); err != nil {
		return err
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	// systemd would refuse a group that the node's database lacks.
	if err := syscall.Setgroups([]int{protocol.AgentGroup}); err != nil {
		log.Print("a partition will cut the agent off too: ", err)
	}
	return nodeagent.Serve(context.Background(), s, dir)
}
