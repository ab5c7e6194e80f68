// Adds blank items to the formset of the rubric editor.
const formCountInput = document.querySelector("[name=form-TOTAL_FORMS]");
const itemList = document.querySelector("#item-forms");
const blankItemTemplate = document.querySelector("#blank-item");

/** Append an empty item form, with the next form index in place of Django's `__prefix__`, and focus it. */
function addItemForm() {
  const formIndex = Number(formCountInput.value);
  formCountInput.value = formIndex + 1;
  itemList.insertAdjacentHTML("beforeend", blankItemTemplate.innerHTML.replaceAll("__prefix__", formIndex));
  itemList.lastElementChild.querySelector("textarea").focus();
}

document.querySelector("#add-item").addEventListener("click", addItemForm);
itemList.querySelector("textarea").focus();
