#include "capture/timer/x86/instruction.h"

#include <string.h>

#define ALL_VECTORS UINT16_MAX

void x86_decoder_init(struct x86_decoder *decoder)
{
	static const struct x86_rule *const tables[] = {
		x86_move_rules,	  x86_arithmetic_rules, x86_bit_rules, x86_control_rules,
		x86_vector_rules, x86_real_rules,	NULL,
	};

	memset(decoder, 0, sizeof(*decoder));
	ZydisDecoderInit(&decoder->zydis, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	for (const struct x86_rule *const *table = tables; *table; table++)
		for (const struct x86_rule *rule = *table; rule->handler; rule++)
			decoder->rules[rule->mnemonic] = rule;
}

/* The number of the register that contains this one, or -1 if that is of another class. */
static int number_in(ZydisRegister part, ZydisRegisterClass class)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
	int number = (uint8_t)ZydisRegisterGetId(whole);

	return ZydisRegisterGetClass(whole) == class && number < 16 ? number : -1;
}

static uint8_t address_register(ZydisRegister part)
{
	int number = number_in(part, ZYDIS_REGCLASS_GPR64);

	if (part == ZYDIS_REGISTER_NONE)
		return X86_NO_REGISTER;
	if (part == ZYDIS_REGISTER_RIP || part == ZYDIS_REGISTER_EIP)
		return X86_NEXT_IP;
	return number < 0 ? X86_VECTOR_INDEX : (uint8_t)number;
}

static void convert_memory(const ZydisDecodedInstruction *zydis, const ZydisDecodedOperand *from,
			   struct x86_operand *to)
{
	*to = (struct x86_operand){
		.kind = X86_OPERAND_MEMORY,
		.size = from->size / 8,
		.constant = (uint64_t)from->mem.disp.value,
		.number = address_register(from->mem.base),
		.index = address_register(from->mem.index),
		.scale = from->mem.scale,
		.address_size = zydis->address_width / 8,
	};
	if (from->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
		return;
	if (from->mem.segment == ZYDIS_REGISTER_FS)
		to->segment = X86_FS;
	else if (from->mem.segment == ZYDIS_REGISTER_GS)
		to->segment = X86_GS;
}

static bool convert_register(ZydisRegister part, struct x86_operand *to)
{
	int general = number_in(part, ZYDIS_REGCLASS_GPR64);
	int vector = number_in(part, ZYDIS_REGCLASS_ZMM);

	to->size = ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, part) / 8;
	to->number = (uint8_t)(general >= 0 ? general : vector);
	if (part >= ZYDIS_REGISTER_AH && part <= ZYDIS_REGISTER_BH)
		to->kind = X86_OPERAND_HIGH_BYTE;
	else
		to->kind = general >= 0 ? X86_OPERAND_REGISTER : X86_OPERAND_VECTOR;
	return general >= 0 || vector >= 0;
}

/* Fails for an operand that the rules cannot work with, such as a mask or x87 register. */
static bool convert_operands(const ZydisDecodedInstruction *zydis, const ZydisDecodedOperand *from,
			     struct x86_instruction *instruction)
{
	if (zydis->operand_count_visible > X86_MAX_OPERANDS ||
	    zydis->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX)
		return false;
	instruction->count = zydis->operand_count_visible;
	for (unsigned int i = 0; i < instruction->count; i++) {
		struct x86_operand *to = &instruction->operands[i];

		if (from[i].type == ZYDIS_OPERAND_TYPE_MEMORY) {
			convert_memory(zydis, &from[i], to);
		} else if (from[i].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
			to->kind = X86_OPERAND_IMMEDIATE;
			to->size = instruction->size;
			to->constant = from[i].imm.value.u;
		} else if (from[i].type != ZYDIS_OPERAND_TYPE_REGISTER ||
			   !convert_register(from[i].reg.value, to)) {
			return false;
		}
	}
	return true;
}

static void note_written(const ZydisDecodedInstruction *zydis, const ZydisDecodedOperand *operands,
			 struct x86_instruction *instruction)
{
	const ZydisAccessedFlags *flags = zydis->cpu_flags;

	if (flags)
		instruction->flags_written = (uint16_t)(flags->modified | flags->set_0 |
							flags->set_1 | flags->undefined);
	for (unsigned int i = 0; i < zydis->operand_count; i++) {
		const ZydisDecodedOperand *operand = &operands[i];
		ZydisRegisterClass class;
		int general, vector;

		if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
		    !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		class = ZydisRegisterGetClass(operand->reg.value);
		general = number_in(operand->reg.value, ZYDIS_REGCLASS_GPR64);
		vector = number_in(operand->reg.value, ZYDIS_REGCLASS_ZMM);
		if (general >= 0)
			instruction->general_written |= (uint16_t)(1U << general);
		if (vector >= 0)
			instruction->vectors_written |= (uint16_t)(1U << vector);
		instruction->branches |= class == ZYDIS_REGCLASS_IP;
		instruction->fills_vector |=
			class == ZYDIS_REGCLASS_XMM || class == ZYDIS_REGCLASS_YMM ||
			class == ZYDIS_REGCLASS_ZMM || class == ZYDIS_REGCLASS_MASK;
	}
}

static bool is_hint(const ZydisDecodedInstruction *zydis)
{
	switch (zydis->meta.category) {
	case ZYDIS_CATEGORY_NOP:
	case ZYDIS_CATEGORY_WIDENOP:
	case ZYDIS_CATEGORY_PREFETCH:
	case ZYDIS_CATEGORY_PREFETCHWT1:
	case ZYDIS_CATEGORY_CLFLUSHOPT:
	case ZYDIS_CATEGORY_CLWB:
	case ZYDIS_CATEGORY_CLDEMOTE:
		return true;
	default:
		return zydis->mnemonic == ZYDIS_MNEMONIC_CLFLUSH;
	}
}

/* Whether the operands leave out something that it changes, or it may not run at all. */
static bool is_out_of_reach(const ZydisDecodedInstruction *zydis)
{
	switch (zydis->meta.category) {
	case ZYDIS_CATEGORY_XSAVE:
		return zydis->mnemonic != ZYDIS_MNEMONIC_XGETBV;
	case ZYDIS_CATEGORY_XSAVEOPT:
	case ZYDIS_CATEGORY_AMX_TILE:
	case ZYDIS_CATEGORY_CLZERO:
	case ZYDIS_CATEGORY_RDWRFSGS:
	case ZYDIS_CATEGORY_IO:
	case ZYDIS_CATEGORY_IOSTRINGOP:
	case ZYDIS_CATEGORY_SEGOP:
		return true;
	default:
		return zydis->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED;
	}
}

/* Fails if the instruction has more than one memory operand, or an implicit one. */
static bool note_memory(const ZydisDecodedInstruction *zydis, const ZydisDecodedOperand *operands,
			struct x86_instruction *instruction, struct x86_operand *memory)
{
	bool simple = true;

	for (unsigned int i = 0; i < zydis->operand_count; i++) {
		const ZydisDecodedOperand *operand = &operands[i];

		if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
			continue;
		if (i >= zydis->operand_count_visible || memory->kind == X86_OPERAND_MEMORY) {
			simple = false;
			continue;
		}
		convert_memory(zydis, operand, memory);
		instruction->loads = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
		instruction->stores = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
	}
	return simple;
}

static void use_rule(struct x86_instruction *instruction, const struct x86_rule *rule)
{
	instruction->handler = rule->handler;
	instruction->variant = rule->variant;
	if (rule->size)
		instruction->size = rule->size;
}

/* These have a table to themselves because SSE reuses the names movsd and cmpsd. */
static void decode_string(const ZydisDecodedInstruction *zydis, struct x86_instruction *instruction)
{
	if (zydis->address_width != 64 ||
	    zydis->attributes & (ZYDIS_ATTRIB_HAS_SEGMENT_FS | ZYDIS_ATTRIB_HAS_SEGMENT_GS))
		return;
	for (const struct x86_rule *rule = x86_string_rules; rule->handler; rule++)
		if (rule->mnemonic == zydis->mnemonic)
			use_rule(instruction, rule);
	if (zydis->attributes & ZYDIS_ATTRIB_HAS_REP)
		instruction->repeat = X86_REPEAT;
	else if (zydis->attributes & ZYDIS_ATTRIB_HAS_REPE)
		instruction->repeat = X86_REPEAT_EQUAL;
	else if (zydis->attributes & ZYDIS_ATTRIB_HAS_REPNE)
		instruction->repeat = X86_REPEAT_UNEQUAL;
	/* The lowest bit of each opcode chooses between bytes and the operand size. */
	if (!(zydis->opcode & 1))
		instruction->size = 1;
}

static bool is_odd_branch(const ZydisDecodedInstruction *zydis)
{
	/* The linker pads a relaxed call with an address-size prefix that means nothing. */
	if (zydis->mnemonic == ZYDIS_MNEMONIC_CALL && zydis->raw.imm[0].is_relative)
		return false;
	return zydis->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR || zydis->address_width != 64;
}

static void choose_handler(const struct x86_rule *rule, const ZydisDecodedInstruction *zydis,
			   const ZydisDecodedOperand *operands, struct x86_instruction *instruction)
{
	struct x86_operand memory = { 0 };
	bool simple = is_hint(zydis) || note_memory(zydis, operands, instruction, &memory);
	bool sets_segment = zydis->operand_count && operands->type == ZYDIS_OPERAND_TYPE_REGISTER &&
			    ZydisRegisterGetClass(operands->reg.value) == ZYDIS_REGCLASS_SEGMENT;

	if (is_out_of_reach(zydis) || sets_segment ||
	    (instruction->branches && is_odd_branch(zydis)))
		return;
	if (rule && convert_operands(zydis, operands, instruction)) {
		use_rule(instruction, rule);
	} else if (simple && !instruction->branches) {
		instruction->handler = x86_run_opaque;
		instruction->count = memory.kind == X86_OPERAND_MEMORY;
		instruction->operands[0] = memory;
	}
}

bool x86_decode(const struct x86_decoder *decoder, const uint8_t *bytes, size_t size,
		struct x86_instruction *instruction)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction zydis;

	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder->zydis, bytes, size, &zydis, operands)))
		return false;
	*instruction = (struct x86_instruction){
		.length = zydis.length,
		.handler = x86_run_stop, /* unless a better one is found below */
		.variant = X86_STOP_INSTRUCTION,
		.size = zydis.operand_width / 8,
		.vex = zydis.encoding == ZYDIS_INSTRUCTION_ENCODING_VEX,
	};
	memcpy(instruction->bytes, bytes, zydis.length);
	note_written(&zydis, operands, instruction);
	if (zydis.mnemonic == ZYDIS_MNEMONIC_VZEROALL || zydis.mnemonic == ZYDIS_MNEMONIC_FXRSTOR ||
	    zydis.mnemonic == ZYDIS_MNEMONIC_FXRSTOR64)
		instruction->vectors_written = ALL_VECTORS;
	if (zydis.meta.category == ZYDIS_CATEGORY_STRINGOP)
		decode_string(&zydis, instruction);
	else
		choose_handler(decoder->rules[zydis.mnemonic], &zydis, operands, instruction);
	return true;
}
