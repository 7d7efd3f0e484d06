"""The words by which people's names and secrets are recognised, in lower case and unaccented."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# In a column's name.
PEOPLE = _words(
    """
    alumno applicant assignee attendee beneficiary borrower buyer candidate cardholder client
    cliente contact cust customer dipendente doctor donor driver empleado employee funcionario
    guardian guest holder interviewee klant klient kunde kundin manager member mitarbeiter nurse
    owner paciente pacjent participant passenger patient patientin payee payer person physician
    pupil recipient respondent salarie salesperson schuler sender spouse student teacher tenant
    user usuario utente utilisateur worker клиент пациент сотрудник
    """
)
NAMES = _words(
    """
    achternaam apellido apellidos cognome custname empname familienname firstname fname forename
    fullname imie lastname lname login naam nachname nazwisko nickname nom nombre nombres nome
    patname prenom sobrenome surname username voornaam vorname имя фамилия фио 名前
    姓名 氏名 성명 이름
    """
)
NAME_PARTS = _words("first last full given family middle maiden nick screen billing shipping your")
ROLES = _words(
    """
    agent approver assigned by caller child father first interviewer kin last mother name parent
    rep reviewer ship signed supervisor
    """
)
"""These head other things too, so the values must look like full names."""
DOCUMENTS = _words("ssn iban passport mrn nino dni nif cpf bsn pesel aadhaar")
SECRETS = _words(
    """
    apikey clave contrasena cvc cvv haslo kennwort passcode passphrase passwd password passwort
    pin pwd secret senha wachtwoord пароль 密码
    """
)
SECRET_PAIRS = {("de", "passe"), ("security", "answer"), ("secret", "answer")}
CREDENTIALS = _words("auth authorization cookie credential key pass session token")
"""These are secrets where the values are no plain words."""
PHONES = _words(
    """
    cell cellphone celular fax handy mobile movil msisdn phone tel telefon telefone telefono
    telephone whatsapp телефон
    """
)
CARDS = _words("card creditcard cc pan")
NUMBERED = _words("id uid uuid guid identifier no nr number num code ref")
AMOUNTS = _words(
    """
    amount area assets balance budget bytes cap capital cost count debt equity expenditure
    exports gdp gnp imports income population price profit revenue sales size spend subscribers
    sum total turnover usd value views volume
    """
)

# In its values.
GIVEN_NAMES = _words(
    """
    aarav aaron abdul abdullah abigail adam aditya adrian ahmad ahmed aisha akira alan albert
    alberto alejandro alessandro alex alexander alexandra alexei ali alice alicia alison amanda
    amber amelia amina amir amit amy ana ananya anders andre andrea andreas andrew andrzej
    angela anil anita ann anna anne anthony antonio anya arjun arthur ashley barbara beatriz ben
    benjamin beth betty bob brandon brenda brian bruce bruno camila carl carla carlos carmen
    carol caroline catherine charles charlie charlotte chen chiara chinedu chloe chris christian
    christina christine christopher claire clara claudia craig cynthia dan daniel daniela dave
    david deborah deepak denise dennis derek diana diane diego dmitri donald donna dorothy
    douglas dylan eduardo edward elena elizabeth ella ellen emeka emily emma eric erik erin
    ethan eva eve fatima felix fernando fiona francesca francesco francisco frank fred gabriel
    gabriela gary george giovanni giulia giuseppe grace greg gregory hana hannah hans harry
    hassan heather helen henry hiroshi hugo ian ibrahim igor ingrid irene irina isaac isabel
    isabella ivan jack jacob jacqueline james jamie jan jane janet jason javier jean jeff
    jeffrey jennifer jenny jeremy jerry jesse jessica jill jim joan joanna joao joe johan
    johannes john jon jonas jonathan jorge jose joseph joshua joyce juan judith judy julia
    julian julie justin karen karl katarzyna kate katherine kathleen katie keith kelly ken kenji
    kenneth kevin kimberly klaus kofi kwame kyle larry lars laura lauren layla leah lena leo
    liam lily linda lisa luca lucas lucia lucy luis luke manuel marc marco margaret maria marie
    mario mark marta martha martin mary maryam mateo matt matthew maya megan mehmet mei melissa
    mia michael michelle miguel mike mohamed mohammad mohammed monica muhammad mustafa nadia
    nancy natalia natalie natasha nathan neha neil nicholas nick nicole nina noah nora olga
    oliver olivia omar oscar pablo pamela paolo patricia patrick paul paula pedro peter philip
    pierre piotr pooja priya rachel rafael rahul raj rajesh ravi raymond rebecca ricardo richard
    rita rob robert roberto roger rohan ronald rosa ruth ryan sam samantha samuel sandra sanjay
    sara sarah scott sean sebastian sergei sergio sharon shirley simon sofia sophia sophie
    stefan stephanie stephen steve steven sunil susan sven tanya tatiana teresa thomas tim
    timothy tina tom tomas tony tyler valentina vanessa victor vijay vikram vincent vladimir
    walter wei wendy will william wolfgang yasmin yuki yusuf zainab zoe александр алексей андрей
    анна дмитрий елена иван мария наталья ольга сергей
    """
)
FAMILY_NAMES = _words(
    """
    adams ahmed ali allen anderson andersson bailey baker becker bernard brown campbell carter
    chen choi clark cohen collins costa cruz das davies davis diaz dubois edwards evans
    fernandez ferrari fischer flores garcia gomez gonzalez gupta hansen harris hernandez
    hoffmann huang hughes ivanov jensen johansson johnson jones kaur khan kim kowalski kumar lee
    lewis li lin liu lopez martinez meyer miller mitchell moore morales moreno morris muller
    murphy nelson nguyen nielsen nowak okafor oliveira parker patel pereira perez peterson
    phillips ramirez reyes rivera roberts robinson rodriguez rogers rossi russo sanchez santos
    sato schmidt schneider shah sharma silva singh smith stewart suzuki takahashi tanaka taylor
    thompson torres tran turner wagner walker wang weber williams wilson wright wu yang yilmaz
    zhang zhao zhou иванов иванова петров петрова смирнов смирнова
    """
)
ORDINARY = _words(
    """
    academy africa air america american arab bank bay black blue business central city class
    club college company corp county current department east economy first former fourth full
    general green group high home hospital inc international island islands kingdom large level
    llc low ltd medium national new non north online other part plan premium price private
    public quality red regular republic retail returning rica saint san santa school second
    service small south sri standard state states store team third time type united university
    west white wholesale year
    """
)
"""Words of places, firms and kinds, such as First Owner, which are capitalised as names are."""
