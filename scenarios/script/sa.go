package script

import (
	"cmp"
	"fmt"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/world"
)

// GID returns the host's GID, by which the SA's records name it.
func (h *Host) GID() mad.GID { return h.device.GID() }

// await starts a query, and waits for its end.
func (h *Host) await(what string, start func(then func([][]byte, error))) (records [][]byte, err error) {
	r := h.run
	r.whole().Programs.Self() // before anything is sent
	task := r.NewTask(fmt.Sprintf("%s to answer %v", what, h), nil)
	r.whole().Use("SA")
	start(func(got [][]byte, failure error) {
		records, err = got, failure
		task.Finish()
	})
	r.Await(task)
	return records, err
}

// saRecord is a record that can serve as a query.
type saRecord interface {
	mad.Record
	Given() mad.Components
}

func askSA[R saRecord](h *Host, method mad.Method, like R, read func([]byte) R) (records []R, err error) {
	rows, err := h.await("the SA", func(then func([][]byte, error)) { h.device.AskSA(mad.NewSA(method, like, like.Given()), then) })
	for _, row := range rows {
		records = append(records, read(row))
	}
	return records, err
}

func single[R any](records []R, err error) (record R, _ error) {
	if len(records) > 0 {
		record = records[0]
	}
	return record, err
}

// PathRecord asks the SA for a path from this host to a LID, and waits for the answer.
func (h *Host) PathRecord(to wire.LID) (mad.PathRecord, error) {
	checkTarget(to)
	return single(askSA(h, mad.Get, mad.PathRecord{SGID: h.GID(), DLID: to}, mad.ReadPathRecord))
}

// PathRecords asks the SA for all the paths that agree with the fields of like that are not zero.
func (h *Host) PathRecords(like mad.PathRecord) ([]mad.PathRecord, error) {
	if like.NumPaths > 127 {
		world.Stopf("NumPaths is %d, but a query holds at most 127", like.NumPaths)
	}
	if like.MTU != 0 {
		world.Must(wirefmt.CheckMTU(like.MTU))
	}
	return askSA(h, mad.GetTable, like, mad.ReadPathRecord)
}

// NodeRecord asks the SA who has a LID, and waits for the answer.
func (h *Host) NodeRecord(lid wire.LID) (mad.NodeRecord, error) {
	checkTarget(lid)
	return single(askSA(h, mad.Get, mad.NodeRecord{LID: lid}, mad.ReadNodeRecord))
}

// NodeRecords asks the SA for all the end ports that agree with the fields of like that are not zero.
func (h *Host) NodeRecords(like mad.NodeRecord) ([]mad.NodeRecord, error) {
	checkName(like.Description)
	return askSA(h, mad.GetTable, like, mad.ReadNodeRecord)
}

// ServiceRecords asks the SA for all the services that agree with the fields of like that are not zero.
func (h *Host) ServiceRecords(like mad.ServiceRecord) ([]mad.ServiceRecord, error) {
	checkName(like.Name)
	return askSA(h, mad.GetTable, like, mad.ReadServiceRecord)
}

// RegisterService has the SA keep a record, or replace it and start its lease afresh. Left
// at zero, the GID is this host's, the P_Key is the default one and the lease has no end.
func (h *Host) RegisterService(service mad.ServiceRecord) error {
	return h.changeService(mad.Set, service)
}

// DeleteService has the SA forget the record with that ID, GID and P_Key, which default as in RegisterService.
func (h *Host) DeleteService(service mad.ServiceRecord) error {
	return h.changeService(mad.Delete, service)
}

func (h *Host) changeService(method mad.Method, service mad.ServiceRecord) error {
	checkName(service.Name)
	if service.ID == 0 {
		world.Stopf("a service ID must not be 0")
	}
	service.GID, service.PKey = cmp.Or(service.GID, h.GID()), cmp.Or(service.PKey, wire.DefaultPKey)
	_, err := askSA(h, method, service, mad.ReadServiceRecord)
	return err
}

func checkName(name string) {
	if len(name) > mad.NameBytes {
		world.Stopf("a record holds a name of %d bytes, but %q has %d", mad.NameBytes, name, len(name))
	}
}

func checkTarget(lid wire.LID) {
	if !lid.IsUnicast() {
		world.Stopf("cannot ask about LID %d, which no port can have", lid)
	}
}
