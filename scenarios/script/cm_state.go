package script

import (
	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/cm"
)

// State returns where this end is now.
func (c *Conn) State() cm.State { return c.conn.State() }

// Outcome returns how the connect or look-up ended. It changes only once.
func (c *Conn) Outcome() cm.Outcome { return c.conn.Outcome() }

// Reason returns that of the REJ, if the outcome is Rejected.
func (c *Conn) Reason() mad.Reason { return c.conn.Reason() }

// PathError returns why the SA gave no path, if the outcome is NoPath.
func (c *Conn) PathError() error { return c.conn.PathError() }

// PKey returns the key that the connecting end gave for the partition.
func (c *Conn) PKey() wire.PKey { return c.conn.PKey() }

// SIDRStatus returns that of the reply to a look-up.
func (c *Conn) SIDRStatus() mad.SIDRStatus { return c.conn.SIDRStatus() }

// Closure returns how an established connection ended.
func (c *Conn) Closure() cm.Closure { return c.conn.Closure() }

// IDs returns both CMs' names for the connection.
func (c *Conn) IDs() mad.CommIDs { return c.conn.IDs() }

// Service returns what was asked for.
func (c *Conn) Service() mad.ServiceID { return c.conn.Service() }

// Peer returns the other end's address. The QPN is 0 until it has said.
func (c *Conn) Peer() wire.Address { return c.conn.Peer() }

// Private returns the private data of the last REQ, REP, RTU, REJ or SIDR message taken, padded with zeros.
func (c *Conn) Private() []byte { return c.conn.Private() }

// Resends returns how often a timeout has had the latest message sent again.
func (c *Conn) Resends() int { return c.conn.Resends() }

func (c *Conn) String() string { return c.conn.String() }
