package hca

import (
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/network"
)

// prefetchNothing turns on the network's own prefetching. The hosts gain too little from it to have any.
func prefetchNothing([]network.Visit) queues.Prefetched { return 0 }
