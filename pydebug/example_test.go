package pydebug_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/pydebug"
)

func ExampleHandler() {
	ctx := context.Background()
	rt, err := pyhost.Start(ctx, pyhost.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close(ctx)

	mux := http.NewServeMux()
	mux.Handle("/debug/python/", pydebug.Handler(rt))

	response := httptest.NewRecorder()
	mux.ServeHTTP(response, httptest.NewRequest("GET", "/debug/python/json", nil))
	fmt.Println(response.Code, response.Header().Get("Content-Type"))
	// Output: 200 application/json
}
