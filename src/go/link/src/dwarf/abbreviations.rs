//! The shapes of entries. Objects come with entries that are already encoded, so theirs have the numbers and the order
//! of attributes that Go's linker gives them.

use gimli::constants::*;
use ingot_release::object::DwarfEntry;

use crate::bytes::Put;

/// What Go's debuggers know besides the standard attributes.
const GO_KIND: DwAt = DwAt(0x2900);
const GO_KEY: DwAt = DwAt(0x2901);
const GO_ELEMENT: DwAt = DwAt(0x2902);
const GO_EMBEDDED: DwAt = DwAt(0x2903);
const GO_DESCRIPTOR: DwAt = DwAt(0x2904);
const GO_PACKAGE_NAME: DwAt = DwAt(0x2905);

/// The entries that the linker writes itself.
#[derive(Clone, Copy)]
pub enum Entry {
    Unit = 64,
    UnitWithoutCode,
    Unspecified,
    Alias,
    Basic,
    Array,
    ArrayLength,
    Chan,
    Func,
    FuncParameter,
    FuncResult,
    Variadic,
    Interface,
    Map,
    Pointer,
    UntypedPointer,
    Slice,
    Struct,
    Field,
}

type Attribute = (DwAt, DwForm);

const NAME: Attribute = (DW_AT_name, DW_FORM_string);
const TYPE: Attribute = (DW_AT_type, DW_FORM_ref_addr);
const LINE: Attribute = (DW_AT_decl_line, DW_FORM_udata);
const EXTERNAL: Attribute = (DW_AT_external, DW_FORM_flag);
const IS_RESULT: Attribute = (DW_AT_variable_parameter, DW_FORM_flag);
const RANGES: Attribute = (DW_AT_ranges, DW_FORM_sec_offset);
const LOCATION: Attribute = (DW_AT_location, DW_FORM_block1);
const LOCATIONS: Attribute = (DW_AT_location, DW_FORM_sec_offset);
const SIZE: Attribute = (DW_AT_byte_size, DW_FORM_udata);
/// Types refer to one another within their unit.
const PART: Attribute = (DW_AT_type, DW_FORM_ref4);
const ELEMENT: Attribute = (GO_ELEMENT, DW_FORM_ref4);

const UNIT: &[Attribute] = &[
    NAME,
    (DW_AT_language, DW_FORM_data1),
    (DW_AT_comp_dir, DW_FORM_string),
    (DW_AT_producer, DW_FORM_string),
    (GO_PACKAGE_NAME, DW_FORM_string),
];
const UNIT_CODE: &[Attribute] = &[
    (DW_AT_stmt_list, DW_FORM_sec_offset),
    (DW_AT_addr_base, DW_FORM_sec_offset),
    (DW_AT_low_pc, DW_FORM_addr),
    (DW_AT_high_pc, DW_FORM_data4),
];
const CODE: &[Attribute] =
    &[NAME, (DW_AT_low_pc, DW_FORM_addrx), (DW_AT_high_pc, DW_FORM_udata), (DW_AT_frame_base, DW_FORM_block1)];
/// The last is the offset of its descriptor among all of them, or 0.
const GO_TYPE: &[Attribute] = &[NAME, (GO_KIND, DW_FORM_data1), (GO_DESCRIPTOR, DW_FORM_addr)];
/// Each unit has its own entries for the functions that it inlines.
const INLINED_CALL: &[Attribute] = &[
    (DW_AT_abstract_origin, DW_FORM_ref4),
    RANGES,
    (DW_AT_call_file, DW_FORM_data4),
    (DW_AT_call_line, DW_FORM_udata),
];

/// A number, a tag, whether it has children, and attributes: some that others share, and its own.
type Row = (u8, DwTag, bool, &'static [Attribute], &'static [Attribute]);

const ROWS: &[Row] = &[
    (DwarfEntry::Function as u8, DW_TAG_subprogram, true, CODE, &[(DW_AT_decl_file, DW_FORM_data4), LINE, EXTERNAL]),
    (DwarfEntry::Wrapper as u8, DW_TAG_subprogram, true, CODE, &[(DW_AT_trampoline, DW_FORM_flag)]),
    (
        DwarfEntry::AbstractFunction as u8,
        DW_TAG_subprogram,
        true,
        &[NAME, (DW_AT_inline, DW_FORM_data1)],
        &[LINE, EXTERNAL],
    ),
    (DwarfEntry::InlinedCall as u8, DW_TAG_inlined_subroutine, true, INLINED_CALL, &[]),
    (DwarfEntry::Global as u8, DW_TAG_variable, false, &[], &[NAME, LOCATION, TYPE, EXTERNAL]),
    (DwarfEntry::Constant as u8, DW_TAG_constant, false, &[], &[NAME, TYPE, (DW_AT_const_value, DW_FORM_sdata)]),
    (DwarfEntry::Scope as u8, DW_TAG_lexical_block, true, &[], &[RANGES]),
    (DwarfEntry::MovingLocal as u8, DW_TAG_variable, false, &[], &[NAME, LINE, TYPE, LOCATIONS]),
    (DwarfEntry::Local as u8, DW_TAG_variable, false, &[], &[NAME, LINE, TYPE, LOCATION]),
    (DwarfEntry::MovingParameter as u8, DW_TAG_formal_parameter, false, &[], &[NAME, IS_RESULT, LINE, TYPE, LOCATIONS]),
    (DwarfEntry::Parameter as u8, DW_TAG_formal_parameter, false, &[], &[NAME, IS_RESULT, LINE, TYPE, LOCATION]),
    (Entry::Unit as u8, DW_TAG_compile_unit, true, UNIT, UNIT_CODE),
    (Entry::UnitWithoutCode as u8, DW_TAG_compile_unit, true, UNIT, &[]),
    (Entry::Unspecified as u8, DW_TAG_unspecified_type, false, &[], &[NAME]),
    (Entry::Alias as u8, DW_TAG_typedef, false, &[], &[NAME, PART]),
    (Entry::Basic as u8, DW_TAG_base_type, false, GO_TYPE, &[SIZE, (DW_AT_encoding, DW_FORM_data1)]),
    (Entry::Array as u8, DW_TAG_array_type, true, GO_TYPE, &[SIZE, PART]),
    (Entry::ArrayLength as u8, DW_TAG_subrange_type, false, &[], &[PART, (DW_AT_count, DW_FORM_udata)]),
    (Entry::Chan as u8, DW_TAG_typedef, false, GO_TYPE, &[PART, ELEMENT]),
    (Entry::Func as u8, DW_TAG_subroutine_type, true, GO_TYPE, &[SIZE]),
    (Entry::FuncParameter as u8, DW_TAG_formal_parameter, false, &[], &[PART]),
    (Entry::FuncResult as u8, DW_TAG_formal_parameter, false, &[], &[IS_RESULT, PART]),
    (Entry::Variadic as u8, DW_TAG_unspecified_parameters, false, &[], &[]),
    (Entry::Interface as u8, DW_TAG_typedef, false, GO_TYPE, &[PART]),
    (Entry::Map as u8, DW_TAG_typedef, false, GO_TYPE, &[PART, (GO_KEY, DW_FORM_ref4), ELEMENT]),
    (Entry::Pointer as u8, DW_TAG_pointer_type, false, GO_TYPE, &[PART]),
    (Entry::UntypedPointer as u8, DW_TAG_pointer_type, false, GO_TYPE, &[]),
    (Entry::Slice as u8, DW_TAG_structure_type, true, GO_TYPE, &[SIZE, ELEMENT]),
    (Entry::Struct as u8, DW_TAG_structure_type, true, GO_TYPE, &[SIZE]),
    (
        Entry::Field as u8,
        DW_TAG_member,
        false,
        &[NAME, (DW_AT_data_member_location, DW_FORM_udata)],
        &[PART, (GO_EMBEDDED, DW_FORM_flag)],
    ),
];

pub fn table() -> Vec<u8> {
    let mut table = Vec::new();
    for &(number, tag, has_children, shared, own) in ROWS {
        table.u8(number).unsigned(tag.0.into()).u8(has_children.into());
        for (attribute, form) in shared.iter().chain(own) {
            table.unsigned(attribute.0.into()).unsigned(form.0.into());
        }
        table.put(&[0, 0]);
    }
    table.push(0);
    table
}
