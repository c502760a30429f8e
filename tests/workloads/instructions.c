/*
 * Runs every form of instruction that the timer source models, on awkward operands, and then some
 * of libc. test_x86_cpu single-steps it, from the SIGTRAP that --trap raises.
 */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__

#define ROUNDS 8
#define NAMES 16

/* Each form starts from four fresh values in rax, rbx, rcx and rdx; rsi points into 512 bytes. */
#define FORM(text)                                                                                 \
	__asm__ volatile("mov (%%rdi), %%rax; mov 8(%%rdi), %%rbx; mov 16(%%rdi), %%rcx;"          \
			 "mov 24(%%rdi), %%rdx; lea 256(%%rdi), %%rsi; cmp %%rcx, %%rdx;"          \
			 "lea -128(%%rsp), %%rsp; push %%rdi;"                                     \
			 ".intel_syntax noprefix;" text ";.att_syntax;"                            \
			 "pop %%rdi; lea 128(%%rsp), %%rsp"                                        \
			 :                                                                         \
			 : "D"(values)                                                             \
			 : "rax", "rbx", "rcx", "rdx", "rsi", "xmm0", "xmm1", "xmm2", "cc",        \
			   "memory")

#define BINARY(op)                                                                                 \
	FORM(op " rax, rbx;" op " ecx, edx;" op " dx, bx;" op " bl, cl;" op " ah, bh;" op          \
		" rax, -3;" op " [rsi], ebx;" op " cl, [rsi+1];" op " rdx, [rsi-3];" op            \
		" eax, eax")
#define UNARY(op) FORM(op " rax;" op " ebx;" op " cx;" op " dh;" op " dword ptr [rsi]")
#define SHIFT(op)                                                                                  \
	FORM(op " rax, cl;" op " ebx, cl;" op " dx, cl;" op " al, cl;" op " rbx, 1;" op            \
		" edx, 7;" op " byte ptr [rsi], 1")
#define TWO(op) FORM(op " rax, rbx;" op " ecx, edx;" op " rdx, [rsi]")
#define THREE(op) FORM(op " rax, rbx, rcx;" op " ebx, edx, ecx")
#define BIT(op) FORM(op " rax, rbx;" op " ecx, 37; movsx rdx, dl;" op " [rsi], rdx")
#define WHEN(cc)                                                                                   \
	FORM("set" cc " al; cmov" cc " ebx, ecx; cmov" cc " rdx, [rsi]; j" cc " 1f; nop; 1:")
#define EITHER(cc)                                                                                 \
	WHEN(cc);                                                                                  \
	WHEN("n" cc)

static void arithmetic(uint64_t (*values)[64])
{
	BINARY("add");
	BINARY("sub");
	BINARY("adc");
	BINARY("sbb");
	BINARY("and");
	BINARY("or");
	BINARY("xor");
	BINARY("cmp");
	BINARY("test");
	UNARY("inc");
	UNARY("dec");
	UNARY("neg");
	UNARY("not");
	UNARY("mul");
	UNARY("imul");
	TWO("imul");
	FORM("imul rax, rbx, -77; imul cx, [rsi], 300");
	FORM("or rbx, 2; shr rdx, 63; div rbx; or ecx, 1; xor edx, edx; div ecx");
	FORM("or bl, 1; movzx eax, al; div bl; or cx, 1; xor edx, edx; div cx");
	FORM("sar rax, 1; or rbx, 1; cqo; idiv rbx; sar eax, 1; or ecx, 1; cdq; idiv ecx");
	FORM("sar al, 1; or bl, 1; cbw; idiv bl; sar ax, 1; or cx, 1; cwd; idiv cx");
	FORM("lock xadd [rsi], rax; xadd ebx, ecx; xadd rdx, rdx; mov rcx, [rsi]");
	FORM("lock cmpxchg [rsi], ebx; lock cmpxchg [rsi], ecx; cmpxchg rdx, rbx; mov rcx, [rsi]");
}

static void bits(uint64_t (*values)[64])
{
	SHIFT("shl");
	SHIFT("shr");
	SHIFT("sar");
	SHIFT("rol");
	SHIFT("ror");
	FORM("shld rax, rbx, cl; shrd edx, ebx, cl; shld ebx, eax, 1; shrd rdx, rax, 1");
	BIT("bt");
	BIT("bts");
	BIT("btr");
	BIT("btc");
	TWO("bsf");
	TWO("bsr");
	FORM("rcl rax, 1; lahf; cmc; stc; adc rbx, 0; clc; adc rcx, 0");
	if (!__builtin_cpu_supports("bmi2"))
		return;
	TWO("popcnt");
	TWO("tzcnt");
	TWO("lzcnt");
	TWO("blsr");
	TWO("blsi");
	TWO("blsmsk");
	THREE("andn");
	THREE("bzhi");
	THREE("bextr");
	THREE("pdep");
	THREE("pext");
	THREE("shlx");
	THREE("shrx");
	THREE("sarx");
	THREE("mulx");
	FORM("rorx rax, rbx, 13; rorx ecx, [rsi], 5; movbe dx, [rsi]; movbe [rsi], rbx");
	FORM("crc32 rax, rbx; crc32 ecx, dl; crc32 edx, word ptr [rsi]");
}

static void moves_and_branches(uint64_t (*values)[64])
{
	EITHER("o");
	EITHER("b");
	EITHER("z");
	EITHER("be");
	EITHER("s");
	EITHER("p");
	EITHER("l");
	EITHER("le");
	FORM("movsx rax, bl; movsx ecx, word ptr [rsi]; movsxd rdx, edx; movzx ebx, ah; cwde; cdqe");
	FORM("lea rax, [rbx+rcx*8-9]; lea ebx, [ecx+edx*2]; lea cx, [rax+1]; lea rdx, [rip+5]");
	FORM("xchg rax, rbx; xchg cl, dh; xchg [rsi], ecx; bswap rax; bswap edx; mov rbx, [rsi]");
	FORM("mov [rsi], rax; mov [rsi+3], bx; mov [rsi+7], ecx; mov rax, [rsi+1]; mov dx, [rsi+10]");
	FORM("push rax; push -5; push qword ptr [rsi]; pop rbx; pop qword ptr [rsi+8]; pop rcx");
	FORM("push rbp; mov rbp, rsp; sub rsp, 32; leave; mov rax, fs:[0]; mov rbx, [rax]");
	FORM("push rax; lea rbx, [rip+1f]; call rbx; jmp 2f; 1: ret 8; 2:");
	FORM("and ecx, 3; jrcxz 2f; 1: inc rax; loop 1b; 2: prefetcht0 [rsi]; nop dword ptr [rsi]");
}

static void strings_and_vectors(uint64_t (*values)[64])
{
	FORM("lea rdi, [rsi+128]; and ecx, 15; rep movsq; movsb; movsd; mov rax, [rdi-8]");
	FORM("mov rdi, rsi; and ecx, 15; rep stosw; stosq; lodsd; mov rbx, [rsi+1]");
	FORM("lea rdi, [rsi+128]; and ecx, 7; std; rep movsd; cld; mov rax, [rdi+4]");
	FORM("and ecx, 7; repe cmpsb; mov ecx, 9; repne scasb; cmpsq");
	FORM("movq xmm0, rax; movd xmm1, ebx; punpcklqdq xmm0, xmm1; movups [rsi], xmm0;"
	     "mov rcx, [rsi+4]; movdqu xmm2, [rdi]; paddq xmm2, xmm0; movq rdx, xmm2");
	FORM("movdqu xmm0, [rdi]; pxor xmm1, xmm1; pcmpeqb xmm1, xmm0; pmovmskb eax, xmm1;"
	     "pshufd xmm0, xmm0, 27; movd ebx, xmm0; cvtsi2sd xmm1, rcx; movsd [rsi], xmm1;"
	     "mov rdx, [rsi]");
	if (__builtin_cpu_supports("avx2"))
		FORM("vmovd xmm0, eax; vpbroadcastb ymm0, xmm0; vpminub ymm1, ymm0, [rdi];"
		     "vpcmpeqb ymm2, ymm1, ymm0; vpmovmskb ebx, ymm2; vmovdqu [rsi], ymm1;"
		     "mov rcx, [rsi+20]; vzeroupper; vpmovmskb edx, ymm2");
}

#define REAL(s, other)                                                                             \
	FORM("pxor xmm0, xmm0; cvtsi2" s " xmm0, rax; cvtsi2" s " xmm1, ebx; mov" s " xmm2, xmm0;" \
	     "mul" s " xmm0, xmm1; add" s " xmm0, xmm2; div" s " xmm2, xmm1; sub" s " xmm0, xmm2;" \
	     "mov" s " [rsi], xmm0; mov rdx, [rsi]; cvtt" s "2si eax, xmm2; cvtt" s                \
	     "2si rcx, xmm0;"                                                                      \
	     "mov" s " xmm1, [rdi]; comi" s " xmm1, xmm2; ucomi" s " xmm1, [rdi+8];"               \
	     "cvt" s "2" other " xmm1, xmm0; movq rbx, xmm1")

static void reals(uint64_t (*values)[64])
{
	REAL("ss", "sd");
	REAL("sd", "ss");
	if (__builtin_cpu_supports("avx"))
		FORM("vmovdqu ymm0, [rdi]; vcvtsi2ss xmm1, xmm0, eax; vmulss xmm2, xmm1, xmm1;"
		     "vmovss xmm0, xmm0, xmm2; vmovdqu [rsi], ymm0; mov rbx, [rsi]; mov rcx, [rsi+8];"
		     "mov rdx, [rsi+16]; vzeroupper");
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(a, b);
}

static int use_libc(void)
{
	char names[NAMES][24], *copy = malloc(sizeof(names));
	size_t sum = 0;

	if (!copy)
		return 1;
	memset(names, 0, sizeof(names));
	for (unsigned int i = 0; i < NAMES; i++)
		snprintf(names[i], sizeof(names[i]), "%u-%x", i * 2654435761U, i);
	qsort(names, NAMES, sizeof(*names), compare_names);
	for (size_t i = 1; i < NAMES; i++) {
		memmove(copy, names, i * sizeof(*names));
		sum += strlen(names[i]) + strtoul(names[i], NULL, 10) + !strchr(names[i], 'a') +
		       (size_t)memcmp(copy, names[1], i);
	}
	free(copy);
	return sum == 0;
}

int main(int argc, char **argv)
{
	static const uint64_t edges[] = {
		0, 1, 0x7f, 0x80, 0x8000, INT32_MAX, 0x80000000, INT64_MAX, 1ULL << 63, UINT64_MAX,
	};
	uint64_t values[64], seed = 1;

	if (argc > 1 && strcmp(argv[1], "--trap") == 0)
		raise(SIGTRAP);
	for (int round = 0; round < ROUNDS; round++) {
		for (int i = 0; i < 64; i++) {
			seed = seed * 6364136223846793005U + 1442695040888963407U;
			values[i] = seed >> 63 ? seed ^ seed << 29 : edges[(seed >> 32) % 10];
		}
		arithmetic(&values);
		bits(&values);
		moves_and_branches(&values);
		strings_and_vectors(&values);
		reals(&values);
	}
	return use_libc();
}

#else

int main(void)
{
	fputs("instructions: only for x86-64\n", stderr);
	return 1;
}

#endif
