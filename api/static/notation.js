// The options that settle how a file writes its numbers and dates, where its cells leave a doubt.

import { field, select } from "./forms.js";

const UNSET = ["", "as the file suggests"];

export function notationFields() {
  const controls = {
    decimal: select([UNSET, "point", "comma"]),
    date_order: select([UNSET, "dmy", "mdy", "ymd"]),
  };
  const nodes = [
    field("Decimal", controls.decimal, "The decimal mark of numbers such as 1,200."),
    field("Date order", controls.date_order, "The order of day, month and year in dates such as 01/02/2025."),
  ];
  return { controls, nodes };
}
