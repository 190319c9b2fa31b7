package stanchion.lib_test

import data.stanchion.lib

test_globs_match[index] if {
	some index, [pattern, text] in [["*", "a/b.c\nd"], ["a?c", "a中c"], ["a[0-9]", "a1"], ["[!a]", "b"], ["[*]", "*"]]
	lib.like(pattern, text)
}

test_globs_do_not_match[index] if {
	some index, [pattern, text] in [["a*a", "a"], ["a.*", "ab"], ["{a,b}*", "a"], ["a*b", "ab\n"], ["[*]", "a"]]
	not lib.like(pattern, text)
}

test_values_cross_lists if {
	lib.values({"a": [{"b": 1}, {"B": [2, null]}, {"c": 3}], "ab": 4}, "a.b") == [1, 2]
}

test_paths_within_folders[path] if {
	some path, inside in {"/a": true, "/a/b": true, "b": true, "~/c/d": true, "/ab": false, "../b": false, "~": false}
	[1 | lib.within(["/a", ".", "~/c"], path)] == [1 | inside]
}

test_calls_needs_the_stage_and_the_name if {
	lib.calls("re*") with input as {"stage": "tool_call", "call": {"name": "refund"}}
	not lib.calls("re*") with input as {"stage": "tool_call", "call": {"name": "send"}}
}
