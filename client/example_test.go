package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client"
)

const image = "alpine@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

func ExampleClient_Work() {
	ctx := context.Background()
	databaseURL, drop := createExampleDatabase()
	defer drop()

	c, err := client.Connect(ctx, databaseURL)
	if err != nil {
		log.Panic(err)
	}
	defer c.Close()
	if _, err := c.Enqueue(ctx, []string{image}, client.EnqueueOptions{}); err != nil {
		log.Panic(err)
	}

	// Without Drain, Work waits for more until ctx ends.
	err = c.Work(ctx, func(_ context.Context, job *client.Job) (any, error) {
		repository, _, _ := strings.Cut(job.Target, "@")
		if strings.HasSuffix(repository, "-windows") {
			return nil, client.Fail(errors.New("not a Linux image"))
		}
		fmt.Println("scanning", repository, "attempt", job.Attempt)
		return map[string]int{"packages": 14}, nil
	}, client.WithConcurrency(4), client.Drain())
	if err != nil {
		log.Panic(err)
	}
	// Output: scanning docker.io/library/alpine attempt 1
}

func ExampleClient_EnqueueTx() {
	ctx := context.Background()
	databaseURL, drop := createExampleDatabase()
	defer drop()

	pool, err := pgxpool.New(ctx, databaseURL)
	if err != nil {
		log.Panic(err)
	}
	defer pool.Close()
	c := client.New(pool)
	defer c.Close()

	// The release is recorded and its image queued together, or neither is.
	err = pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "CREATE TABLE releases AS SELECT '1.0' AS version"); err != nil {
			return err
		}
		rows, err := c.EnqueueTx(ctx, tx, []string{image, "docker.io/library/" + image}, client.EnqueueOptions{Priority: 10})
		fmt.Println(rows.New, "new,", rows.Existing, "existing")
		return err
	})
	if err != nil {
		log.Panic(err)
	}
	// Output: 1 new, 0 existing
}

func ExampleClient_Claim() {
	ctx := context.Background()
	databaseURL, drop := createExampleDatabase()
	defer drop()

	c, err := client.Connect(ctx, databaseURL)
	if err != nil {
		log.Panic(err)
	}
	defer c.Close()
	if _, err := c.Enqueue(ctx, []string{image}, client.EnqueueOptions{}); err != nil {
		log.Panic(err)
	}

	claims, err := c.Claim(ctx, client.ClaimRequest{Owner: "example", Limit: 10})
	if err != nil {
		log.Panic(err)
	}
	// The first acknowledgement ends the claim, so the second is stale.
	for _, outcome := range []client.Outcome{client.Released, client.Done} {
		receipt, err := c.Complete(ctx, client.Ack{Lease: claims[0].Lease, Outcome: outcome})
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(outcome, "accepted:", len(receipt.Accepted) == 1)
	}
	// Output:
	// released accepted: true
	// done accepted: false
}
