package preconfig_test

import (
	"fmt"
	"log"

	"github.com/pyhost/pyhost/preconfig"
)

func ExampleConfig_Resolve() {
	config := preconfig.Python()
	config.Allocator = preconfig.AllocatorMalloc
	result, err := config.Resolve(preconfig.Input{Argv: []string{"python", "-I", "-X", "utf8=0"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.UTF8Mode, result.Reason("utf8_mode"))
	fmt.Println(result.UseEnvironment, result.Reason("use_environment"))
	// Output:
	// 0 argument: -X utf8=0
	// 0 field: isolated=1
}
