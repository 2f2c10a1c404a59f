package pgtest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
	"syscall"
)

// Linux and macOS allocate ephemeral ports from 32768 upwards.
const firstPort, endPort = 20000, 32768

// reservations keeps the garbage collector from closing FreePort's sockets.
var reservations sync.Map

// FreePort returns a loopback port for a program that cannot bind port 0. It stays
// free while that program starts or restarts: it is not ephemeral, and a UDP socket
// with the same number reserves it against other callers until this process exits.
func FreePort(ctx context.Context) (port string, err error) {
	for range 100 {
		port = strconv.Itoa(firstPort + rand.IntN(endPort-firstPort))
		if err = reservePort(ctx, "127.0.0.1:"+port); err == nil {
			return port, nil
		}
	}
	return "", fmt.Errorf("find a free port: %w", err)
}

func reservePort(ctx context.Context, address string) error {
	var config net.ListenConfig
	reservation, err := config.ListenPacket(ctx, "udp", address)
	if err != nil {
		return err
	}
	reservations.Store(address, reservation)

	// A child forked meanwhile would keep the port busy until its exec.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	listener, err := config.Listen(ctx, "tcp", address)
	if err != nil {
		return err
	}
	return listener.Close()
}
