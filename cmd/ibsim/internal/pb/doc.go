// Package pb has the formats that ibsim stores. To generate it, install protoc.
package pb

//go:generate sh -c "protoc --plugin=protoc-gen-go=$(go tool -n protoc-gen-go) --go_out=paths=source_relative:. *.proto"
