package tests

import (
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/pyhost/pyhost"
)

// behaviour is the same wherever an interpreter lives. On their own these tests use a subinterpreter.
var behaviour = []func(*testing.T){
	// Calls, values and handles.
	TestValuesCrossBothWays, TestExceptionKeepsItsChainAndSource, TestBadCodeIsAnErrorThatNamesTheCause, TestSourceAsUsersSaveIt,
	TestThreadBoundStateLastsBetweenCalls, TestEveryKindOfValueCrossesBothWays, TestConversionErrorsGiveThePath, TestKeywordArguments,
	TestObjectAttributesAndCalls, TestObjectsInsideOtherValues,
	// Code and output.
	TestImportFromFS, TestStreamsBehaveAsText, TestLinesStayWhole, TestWriterFailures, TestLoggingGoesToSlog,
	// Cancellation and the eval breaker.
	TestContextEndsRunningCode, TestCancelledCodeGetsToCleanUp, TestCallerLeavesWhilePythonIsBlocked, TestEndedContextRunsNothing,
	TestCancellationReachesNoOtherCall, TestCancellationSparesPythonsOwnThreads, TestInterruptRaisesOnce, TestSleepIsStillSleep,
	TestRaiseReachesOneThread, TestCollectRunsInBusyPython, TestCancellationEndsCommonWaits,
	// Pending calls.
	TestPendingCallsRunWhateverPythonIsDoing, TestPendingCallsRunOnceAndInOrderWithTheGIL, TestAFloodStarvesNeitherCodeNorCancellation,
	// Hooks.
	TestHookOrderAndVetoMatchPython, TestHookSeesConvertedArgumentsAndVetoes, TestHooksOnBothEngines, TestNoEventMissesANewHook,
	TestHookCallsBack, TestCancellationAndHooksKeepApart, TestPathPolicySeesWhatOpenCodeOpens, TestStacksMatchPython,
	// Go functions.
	TestGoFunctions, TestACallThatRanIsNeverSaidNotTo, TestBlockedGoFunctionsOverlap, TestGoAndPythonCallEachOther,
	TestGoexitUnwindsPythonAndLeavesTheThreadSound, TestUnlockOSThreadLeavesTheThreadInPlace,
	// Streams, coroutines and channels.
	TestStreams, TestCancelledStreamCleansUp, TestGoIteratorsInPython, TestIteratorKeepsItsContextAcrossSteps,
	TestStreamHasItsOwnContextVariables, TestCancelledStreamCleansUpAsItself, TestCoroutinesShareOneLastingLoop, TestContextCancelsTheTask,
	TestAwaitingGo, TestAwaitedGoInASyncCallSeesTheDeadline, TestLoopSurvives, TestChannelsJoinInterpretersAndGo, TestChannelEdges,
}

// closing is the same too, except that the main interpreter ends with its runtime.
var closing = []func(*testing.T){
	TestGoFunctionGetsTheRequestsContext, TestGoFunctionInFinalizersAndAtexit, TestGoIteratorStopsWhenPythonIsDone,
	TestCloseWaitsForTasksAndEndsTheLoop, TestCloseThatGivesUpCancelsTasks, TestCloseThatGivesUpEndsTheLoopsThreads,
	TestCallsBackInDuringClose, TestNoOutputIsLostOnClose, TestVetoOfImportsDoesNotSkipJoiningThreads, TestObjectsAreReleasedWithoutAnotherCall,
}

func TestEveryPlacement(t *testing.T) {
	defer func() { placement = pyhost.Subinterpreter }()
	run := func(where string, p pyhost.Placement, tests ...func(*testing.T)) {
		placement = p
		for _, test := range tests {
			_, name, _ := strings.Cut(runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name(), ".Test")
			t.Run(where+"/"+name, test)
		}
	}
	run("main", pyhost.Main, behaviour...)
	run("process", pyhost.Process, append(behaviour, closing...)...)
}
