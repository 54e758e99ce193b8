/* exported showFields */
"use strict";

function showFields() {
}
