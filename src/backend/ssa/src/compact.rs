//! Renumbering, which keeps side tables and stored functions small.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap};

use crate::{Aux, Block, BlockId, Func, SlotId, Value, ValueId};

impl Func {
    /// Numbers blocks, values and slots in running order, and drops those that are no longer in use.
    /// Every id held outside the function becomes meaningless.
    pub fn compact(&mut self) {
        let mut block_ids = SecondaryMap::<BlockId, PackedOption<BlockId>>::with_capacity(self.blocks.len());
        let mut value_ids = SecondaryMap::<ValueId, PackedOption<ValueId>>::new();
        value_ids.resize(self.values.len());
        let mut slot_ids = SecondaryMap::<SlotId, PackedOption<SlotId>>::new();
        let mut blocks = PrimaryMap::<BlockId, _>::with_capacity(self.order.len());
        let mut values =
            PrimaryMap::<ValueId, _>::with_capacity(self.order.iter().map(|&block| self[block].values.len()).sum());
        let mut slots = PrimaryMap::<SlotId, _>::new();
        for id in &mut self.order {
            let mut block = take_contents(&mut self.blocks[*id]);
            for value_id in &mut block.values {
                let old = &mut self.values[*value_id];
                let args = std::mem::take(&mut old.args);
                let mut value = Value { args, block: blocks.next_key(), ..*old };
                if let Aux::Slot(slot) = &mut value.aux {
                    *slot = slot_ids[*slot].expand().unwrap_or_else(|| {
                        slot_ids[*slot] = slots.next_key().into();
                        slots.push(self.slots[*slot])
                    });
                }
                value_ids[*value_id] = values.next_key().into();
                *value_id = values.push(value);
            }
            block_ids[*id] = blocks.next_key().into();
            *id = blocks.push(block);
        }
        self.settle_witnesses(|value| value_ids[value].expand());
        self.open_defers = self.open_defers.and_then(|slot| slot_ids[slot].expand());
        (self.blocks, self.values, self.slots) = (blocks, values, slots);

        let renumber = |value: &mut ValueId| *value = value_ids[*value].expect("a value in use is listed in a block");
        for value in self.values.values_mut() {
            value.args.iter_mut().for_each(renumber);
        }
        for block in self.blocks.values_mut() {
            block.controls.iter_mut().for_each(renumber);
            for edge in block.preds.iter_mut().chain(&mut block.succs) {
                edge.block = block_ids[edge.block].expect("a block with an edge is in the order");
            }
        }
        if !self.inlines.is_empty() {
            self.compact_sites();
        }
    }

    /// Forgets the inlined calls of which no code is left.
    fn compact_sites(&mut self) {
        let mut used = EntitySet::with_capacity(self.sites.len());
        let of_values = self.values.values().map(|value| value.loc);
        for loc in of_values.chain(self.blocks.values().map(|block| block.loc)).chain([self.loc]) {
            let mut next = Some(loc.site);
            while let Some(site) = next.filter(|&site| used.insert(site)) {
                next = self.sites[site].inline.map(|inline| self.inlines[inline].call.site);
            }
        }
        let mut used_inlines = EntitySet::with_capacity(self.inlines.len());
        used_inlines.extend(used.iter().filter_map(|site| self.sites[site].inline));
        let site_ids = retain(&mut self.sites, &used);
        let inline_ids = retain(&mut self.inlines, &used_inlines);
        self.debug.compact(|inline| used_inlines.contains(inline).then(|| inline_ids[inline.index()]));
        for inline in self.sites.values_mut().filter_map(|site| site.inline.as_mut()) {
            *inline = inline_ids[inline.index()];
        }
        let of_values = self.values.values_mut().map(|value| &mut value.loc);
        let of_blocks = self.blocks.values_mut().map(|block| &mut block.loc);
        let of_calls = self.inlines.values_mut().map(|inline| &mut inline.call);
        for loc in of_values.chain(of_blocks).chain(of_calls).chain([&mut self.loc]) {
            loc.site = site_ids[loc.site.index()];
        }
    }
}

fn take_contents(block: &mut Block) -> Block {
    use std::mem::take;
    let (values, controls) = (take(&mut block.values), take(&mut block.controls));
    Block { values, controls, preds: take(&mut block.preds), succs: take(&mut block.succs), ..*block }
}

/// Keeps the `used` entries in their order, and gives their new ids by the index of the old.
fn retain<K: EntityRef, V: Copy>(table: &mut PrimaryMap<K, V>, used: &EntitySet<K>) -> Vec<K> {
    let old = std::mem::take(table);
    old.iter().map(|(id, &entry)| if used.contains(id) { table.push(entry) } else { table.next_key() }).collect()
}
