module github.com/countersign-dev/countersign/bench

go 1.26

require github.com/gorilla/websocket v1.5.3
