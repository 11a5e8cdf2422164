package cm_test

import (
	"fmt"
	"log"

	"github.com/ibsim/ibsim/nodes/cm"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
)

// A client connects to a service, and sends.
func Example() {
	play := func(r *script.Run) {
		r.AwaitSubnetUp()
		const service = 0x1234
		client, server := r.Host("H0"), r.Host("H1")
		inbox := server.OpenRC()
		server.OpenCM().Listen(service).OnRequest(func(request *script.Conn) { request.Accept(inbox.NewQP(), nil) })

		conn := client.OpenCM().Connect(client.OpenRC().NewQP(), server.LID(), service)
		if conn.Wait() == cm.Connected {
			conn.QP.Send(verbs.Message{Data: []byte("hello")})
			fmt.Printf("%s\n", inbox.Wait().Data)
		}
	}
	if _, err := script.Execute(script.Scenario{Play: play}, script.Options{Seed: 1}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// hello
}
