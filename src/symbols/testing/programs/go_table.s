# One function, with an inlined call, in Go 1.20's tables. It is a seed for the fuzzer, for which the
# smallest real Go program is far too large.

	.text
.Ltext:	.fill 32, 1, 0

	.section .gopclntab, "a"
	.balign 8
.Lheader:
	.long 0xfffffff1
	.byte 0, 0, 1, 8
	.quad 1, 1, 0
	.quad .Lnames - .Lheader, .Lfile_numbers - .Lheader, .Lfile_names - .Lheader
	.quad .Lruns - .Lheader, .Lfunctions - .Lheader
.Lnames:
	.asciz "runtime.goexit"
.Linlined_name:
	.asciz "main.inner[...]"
.Lfile_numbers:
	.long 0
.Lfile_names:
	.asciz "main.go"
.Lruns:	.byte 0
.Ldepths:
	.byte 2, 4, 32, 24, 31, 4, 0
.Lfiles:
	.byte 2, 32, 0
.Llines:
	.byte 8, 8, 2, 24, 0
.Lcalls:
	.byte 0, 8, 2, 8, 1, 16, 0
	.balign 4
.Lfunctions:
	.long 0, .Lfunction - .Lfunctions, 32
.Lfunction:
	.long 0, 0, 0, 0, .Ldepths - .Lruns, .Lfiles - .Lruns, .Llines - .Lruns, 3, 0, 3
	.byte 0, 0, 0, 4
	.long 0, 0, .Lcalls - .Lruns
	.long -1, -1, -1, 0
.Linline_trees:
	.long 0, .Linlined_name - .Lnames, 4, 7

	.data
	.balign 8
	.quad .Lheader, .Lnames
	.fill 20, 8, 0
	.quad .Ltext
	.fill 15, 8, 0
	.quad .Linline_trees
	.fill 32, 8, 0

	.section .note.GNU-stack, "", %progbits
